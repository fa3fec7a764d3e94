//! cuSOLVER, which is loaded when the first factorisation is asked for, and the cuBLAS that it is linked to.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::{Mutex, PoisonError};

use gpuarr_core::{Device, Error, Result, blocking};
use libloading::Library;

use crate::runtime::{Gpu, library};

/// Calls the function with this name, with the runtime's lock released, since many of them wait for the GPU.
///
/// The function's type is taken from the arguments, so the `unsafe` around each call vouches for theirs: a handle or
/// an address on the GPU is a `usize`, an `int` or an enum is a `c_int`, and an address on the host is a reference.
macro_rules! call {
    ($solver:expr, $name:expr, $($argument:expr),+ $(,)?) => {{
        let name: &str = &$name;
        let function: unsafe extern "C" fn($($crate::linalg::library::call!(@type $argument)),+) -> c_int =
            $solver.function(name)?;
        $crate::linalg::library::check(name, gpuarr_core::blocking::run(|| function($($argument),+)))
    }};
    (@type $argument:expr) => { _ };
}
pub(super) use call;

/// Nothing here is ever released: at exit and in a forked child, the context may already be gone.
#[derive(Clone, Copy)]
pub struct Solver {
    library: &'static Library,
    ordinal: usize,
    pub handle: usize,
    pub blas: usize,
    /// The default settings of the generic functions, and of Jacobi's method for singular values and for eigenvalues.
    pub generic: usize,
    pub gesvdj: usize,
    pub syevj: usize,
}

impl Solver {
    /// Also makes the GPU's context current.
    pub fn of(gpu: &Gpu) -> Result<Solver> {
        static LOADED: Mutex<Vec<Solver>> = Mutex::new(Vec::new());
        let stream = gpu.driver.stream()? as usize;
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&solver) = loaded.iter().find(|solver| solver.ordinal == gpu.driver.ordinal) {
            return Ok(solver);
        }
        let solver = Solver::load(gpu, stream)?;
        loaded.push(solver);
        Ok(solver)
    }

    fn load(gpu: &Gpu, stream: usize) -> Result<Solver> {
        // The library's major version is one behind the toolkit's.
        let majors: &[u32] = if gpu.driver.major >= 13 { &[12, 11] } else { &[11] };
        let Some(library) = blocking::run(|| library::candidates("cusolver", majors).next()) else {
            return Err(Error::Unavailable(format!(
                "linear algebra on the GPU needs cuSOLVER, and libcusolver.so.{} is not {}; install it from the CUDA \
                 toolkit, or set GPUARR_DEVICE=cpu",
                majors[0],
                library::SEARCHED
            )));
        };
        let ordinal = gpu.driver.ordinal;
        let mut solver = Solver { library, ordinal, handle: 0, blas: 0, generic: 0, gesvdj: 0, syevj: 0 };
        // SAFETY: the arguments are those of cusolverDn.h and cublas_api.h, and the caller made the context current.
        unsafe {
            call!(solver, "cusolverDnCreate", &mut solver.handle)?;
            call!(solver, "cusolverDnSetStream", solver.handle, stream)?;
            call!(solver, "cublasCreate_v2", &mut solver.blas)?;
            call!(solver, "cublasSetStream_v2", solver.blas, stream)?;
            call!(solver, "cusolverDnCreateParams", &mut solver.generic)?;
            call!(solver, "cusolverDnCreateGesvdjInfo", &mut solver.gesvdj)?;
            call!(solver, "cusolverDnCreateSyevjInfo", &mut solver.syevj)?;
        }
        Ok(solver)
    }

    /// A function of cuSOLVER or of a library that it needs.
    ///
    /// # Safety
    /// `F` is the type of the function with this name.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller vouches for the type, and the library stays loaded.
        let found = unsafe { self.library.get::<F>(name) };
        let missing = |_| Error::Unavailable(format!("cuSOLVER lacks {name}; install that of CUDA 12.8 or later"));
        found.map(|symbol| *symbol).map_err(missing)
    }
}

pub fn check(name: &str, status: c_int) -> Result<()> {
    let allocation_failed = if name.starts_with("cublas") { 3 } else { 2 };
    match status {
        0 => Ok(()),
        _ if status == allocation_failed => Err(Error::OutOfMemory { device: Device::Cuda, requested: 0, in_use: 0 }),
        _ => Err(Error::Fault { action: "linear algebra", reason: format!("{name} gave status {status}") }),
    }
}
