//! Products of float and complex matrices, through cuBLAS, which is loaded when the first is asked for.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

use cudarc::cublas::sys::{cublasComputeType_t, cublasGemmAlgo_t, cublasMath_t, cublasOperation_t, cudaDataType};
use gpuarr_core::plan::{Matmul, Strided};
use gpuarr_core::{Buffer, DType, Error, Result, Scalar, blocking};
use libloading::Library;

use crate::fixed::address;
use crate::runtime::{Gpu, library};

type Status = c_int;
type Pointer = *mut c_void;
type Describe = unsafe extern "C" fn(Status) -> *const c_char;

/// `cublasGemmStridedBatchedEx_64`. Each matrix is an address, a type, a leading dimension and a batch stride.
#[rustfmt::skip]
type Gemm = unsafe extern "C" fn(
    usize, cublasOperation_t, cublasOperation_t, usize, usize, usize,
    *const Factor, usize, cudaDataType, usize, usize, usize, cudaDataType, usize, usize,
    *const Factor, usize, cudaDataType, usize, usize,
    usize, cublasComputeType_t, cublasGemmAlgo_t,
) -> Status;

/// A scalar of any dtype, aligned for the widest.
#[repr(C, align(16))]
pub struct Factor([u64; 2]);

impl Factor {
    pub fn new(dtype: DType, value: i128) -> Factor {
        Factor(Scalar::integer(dtype, value).get())
    }
}

/// The library and the handle are never released: at exit and in a forked child, the context may already be gone.
struct Blas {
    ordinal: usize,
    handle: usize,
    gemm: Gemm,
    describe: Describe,
    /// The dtypes that have been multiplied. The first product of each loads kernels, which takes long.
    warm: Vec<DType>,
}

impl Blas {
    fn load(gpu: &Gpu) -> Result<Blas> {
        let majors: &[u32] = if gpu.driver.major >= 13 { &[13, 12] } else { &[12] };
        let Some(library) = library::candidates("cublas", majors).next() else {
            return Err(Error::Unavailable(format!(
                "multiplying float matrices on the GPU needs cuBLAS, and libcublas.so.{} is not {}; install it from \
                 the CUDA toolkit, or set GPUARR_DEVICE=cpu",
                majors[0],
                library::SEARCHED
            )));
        };
        let (stream, mut handle) = (gpu.driver.stream()?, null_mut());
        // SAFETY: the types are those of cublas_api.h, the library stays loaded, and `stream` made the context current.
        unsafe {
            let create: unsafe extern "C" fn(*mut Pointer) -> Status = function(library, "cublasCreate_v2")?;
            let set_stream: unsafe extern "C" fn(Pointer, Pointer) -> Status = function(library, "cublasSetStream_v2")?;
            let set_math: unsafe extern "C" fn(Pointer, cublasMath_t) -> Status =
                function(library, "cublasSetMathMode")?;
            let gemm = function(library, "cublasGemmStridedBatchedEx_64")?;
            let describe = function(library, "cublasGetStatusString")?;
            check(describe, "starting cuBLAS", create(&mut handle))?;
            check(describe, "starting cuBLAS", set_stream(handle, stream.cast()))?;
            // Otherwise partial sums of half floats may be rounded to 16 bits. This mode also leaves TF32 off.
            let mode = cublasMath_t::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
            check(describe, "starting cuBLAS", set_math(handle, mode))?;
            Ok(Blas { ordinal: gpu.driver.ordinal, handle: handle as usize, gemm, describe, warm: Vec::new() })
        }
    }

    /// cuBLAS is column-major, so it is asked for the transposed product: that of the transposes, in reverse.
    fn multiply(&self, plan: &Matmul, buffers: &[&Buffer]) -> Result<()> {
        use cublasComputeType_t::*;
        use cudaDataType::*;
        let &Matmul { dtype, batch, m, k, n, .. } = plan;
        let (stored, computed) = match dtype {
            DType::HFloat => (CUDA_R_16F, CUBLAS_COMPUTE_32F),
            DType::BFloat => (CUDA_R_16BF, CUBLAS_COMPUTE_32F),
            DType::SFloat => (CUDA_R_32F, CUBLAS_COMPUTE_32F),
            DType::DFloat => (CUDA_R_64F, CUBLAS_COMPUTE_64F),
            DType::SComplex => (CUDA_C_32F, CUBLAS_COMPUTE_32F),
            DType::DComplex => (CUDA_C_64F, CUBLAS_COMPUTE_64F),
            _ => return Err(Error::Unsupported { op: "dot", dtype }),
        };
        let [one, zero] = [1, 0].map(|value| Factor::new(dtype.computed(), value));
        let (a, b) = (Matrix::of(&plan.right, buffers, dtype, k, n), Matrix::of(&plan.left, buffers, dtype, m, k));
        // SAFETY: `Plan::check` found all three matrices inside their buffers, and the caller made the context current.
        #[rustfmt::skip]
        let status = unsafe {
            (self.gemm)(
                self.handle, a.operation, b.operation, n, m, k,
                &one, a.address, stored, a.leading, a.pitch, b.address, stored, b.leading, b.pitch,
                &zero, address(buffers, plan.to), stored, n, m * n,
                batch, computed, cublasGemmAlgo_t::CUBLAS_GEMM_DFALT,
            )
        };
        check(self.describe, "multiplying matrices", status)
    }
}

/// An operand's transpose, as cuBLAS takes it. Strides are in elements.
struct Matrix {
    address: usize,
    operation: cublasOperation_t,
    leading: usize,
    pitch: usize,
}

impl Matrix {
    fn of(operand: &Strided, buffers: &[&Buffer], dtype: DType, rows: usize, columns: usize) -> Matrix {
        let [pitch, down, across] = [0, 1, 2].map(|axis| operand.strides[axis] as usize / dtype.size());
        // The stride of an axis of length 1 means nothing, but cuBLAS checks it all the same.
        let (operation, leading) = if across == 1 || columns == 1 {
            (cublasOperation_t::CUBLAS_OP_N, if rows == 1 { columns } else { down })
        } else {
            (cublasOperation_t::CUBLAS_OP_T, across)
        };
        Matrix { address: buffers[operand.slot].address() + operand.offset as usize, operation, leading, pitch }
    }
}

/// # Safety
/// `F` is the type of the function with this name.
unsafe fn function<F: Copy>(library: &'static Library, name: &str) -> Result<F> {
    // SAFETY: the caller vouches for the type.
    let found = unsafe { library.get::<F>(name) };
    found
        .map(|symbol| *symbol)
        .map_err(|_| Error::Unavailable(format!("cuBLAS lacks {name}; install version 12 or later")))
}

fn check(describe: Describe, action: &'static str, status: Status) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: cuBLAS gives a static C string for any status.
    let reason = unsafe { CStr::from_ptr(describe(status)) };
    Err(Error::Fault { action, reason: reason.to_string_lossy().into_owned() })
}

pub fn run(gpu: &'static Gpu, plan: &Matmul, buffers: &[&Buffer]) -> Result<()> {
    static LOADED: Mutex<Vec<Blas>> = Mutex::new(Vec::new());
    gpu.driver.stream()?;
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    let found = loaded.iter().position(|blas| blas.ordinal == gpu.driver.ordinal).unwrap_or(loaded.len());
    if found == loaded.len() {
        loaded.push(blocking::run(|| Blas::load(gpu))?);
    }
    let blas = &mut loaded[found];
    if blas.warm.contains(&plan.dtype) {
        return blas.multiply(plan, buffers);
    }
    blas.warm.push(plan.dtype);
    blocking::run(|| blas.multiply(plan, buffers))
}
