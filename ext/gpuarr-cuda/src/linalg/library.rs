//! cuSOLVER, which is loaded when the first factorisation is asked for, and the cuBLAS that it is linked to.
#![allow(unsafe_code)]

use std::ffi::c_int;

use cudarc::cublas::sys::cudaDataType;
use gpuarr_core::{DType, Device, Error, Result};
use libloading::Library;

use crate::runtime::library::{CUSOLVER, PerGpu, function};
use crate::runtime::{Driver, Gpu};

/// Calls the function with this name, in the order of the stream and with the runtime's lock released, since many of
/// them wait for the GPU. After `@here`, the function queues no work, and is simply called.
///
/// The function's type is taken from the arguments, so the `unsafe` around each call vouches for theirs: a handle or
/// an address on the GPU is a `usize`, an `int` or an enum is a `c_int`, and an address on the host is a reference.
macro_rules! call {
    (@type $argument:expr) => { _ };
    (@with $select:ident, $run:expr, $solver:expr, $name:expr, $($argument:expr),+) => {{
        let name: &str = &$name;
        let function: unsafe extern "C" fn($(call!(@type $argument)),+) -> c_int =
            $crate::runtime::library::function($solver.library, name)?;
        $solver.driver.$select()?;
        $crate::linalg::library::check(name, $run(|| function($($argument),+)))
    }};
    (@here $($rest:tt)+) => { call!(@with select, $crate::linalg::library::here, $($rest)+) };
    ($($rest:tt)+) => { call!(@with stream, gpuarr_core::blocking::run, $($rest)+) };
}
pub(super) use call;

pub fn here(call: impl FnOnce() -> c_int) -> c_int {
    call()
}

pub struct Solver {
    pub library: &'static Library,
    pub driver: &'static Driver,
    pub handle: usize,
    pub blas: usize,
    /// The default settings of the generic functions, and of Jacobi's method for singular values and for eigenvalues.
    pub generic: usize,
    pub gesvdj: usize,
    pub syevj: usize,
    /// The routine for the eigenvalues of general matrices came with CUDA 12.6.2.
    pub has_geev: bool,
}

impl Solver {
    pub fn of(gpu: &Gpu) -> Result<&'static Solver> {
        static LOADED: PerGpu<Solver> = PerGpu::new(CUSOLVER);
        LOADED.get(gpu.driver, |library| Solver::start(gpu.driver, library))
    }

    fn start(driver: &'static Driver, library: &'static Library) -> Result<Solver> {
        // SAFETY: the function is not called.
        let has_geev = unsafe { function::<unsafe extern "C" fn()>(library, "cusolverDnXgeev") }.is_ok();
        let mut solver = Solver { library, driver, handle: 0, blas: 0, generic: 0, gesvdj: 0, syevj: 0, has_geev };
        // SAFETY: the arguments are those of cusolverDn.h and cublas_api.h.
        unsafe {
            call!(@here solver, "cusolverDnCreate", &mut solver.handle)?;
            call!(@here solver, "cusolverDnSetStream", solver.handle, driver.stream_handle())?;
            call!(@here solver, "cublasCreate_v2", &mut solver.blas)?;
            call!(@here solver, "cublasSetStream_v2", solver.blas, driver.stream_handle())?;
            call!(@here solver, "cusolverDnCreateParams", &mut solver.generic)?;
            call!(@here solver, "cusolverDnCreateGesvdjInfo", &mut solver.gesvdj)?;
            call!(@here solver, "cusolverDnCreateSyevjInfo", &mut solver.syevj)?;
        }
        Ok(solver)
    }
}

/// The letter that stands for a dtype in a routine's name.
pub fn letter(dtype: DType) -> char {
    match dtype {
        DType::SFloat => 'S',
        DType::DFloat => 'D',
        DType::SComplex => 'C',
        _ => 'Z',
    }
}

/// The name of a routine of cuSOLVER that is called otherwise for complex numbers.
pub fn either(dtype: DType, real: &str, complex: &str) -> String {
    format!("cusolverDn{}{}", letter(dtype), if dtype.is_complex() { complex } else { real })
}

/// As a `cusolverEigMode_t`.
pub fn mode(vectors: bool) -> c_int {
    vectors.into()
}

pub fn data_type(dtype: DType) -> c_int {
    (match dtype {
        DType::SFloat => cudaDataType::CUDA_R_32F,
        DType::DFloat => cudaDataType::CUDA_R_64F,
        DType::SComplex => cudaDataType::CUDA_C_32F,
        _ => cudaDataType::CUDA_C_64F,
    }) as c_int
}

pub fn check(name: &str, status: c_int) -> Result<()> {
    let allocation_failed = if name.starts_with("cublas") { 3 } else { 2 };
    match status {
        0 => Ok(()),
        _ if status == allocation_failed => Err(Error::OutOfMemory { device: Device::Cuda, requested: 0, in_use: 0 }),
        _ => Err(Error::Fault { action: "linear algebra", reason: format!("{name} gave status {status}") }),
    }
}
