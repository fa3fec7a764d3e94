//! The host back end: runs plans on threads and SIMD.

mod backend;
mod blas;
mod fft;
mod flat;
mod jit;
mod kernels;
mod linalg;
mod loops;
mod memory;
mod moves;
mod neural;
mod scan;
mod simd;
mod sort;
mod sparse;
mod threads;

use gpuarr_core::HostBackend;

pub use memory::prefault;
pub use moves::cache::prefetch;
pub use sparse::routines as sparse_routines;
pub use threads::share_cores;

pub fn backend() -> &'static dyn HostBackend {
    &backend::Host
}
