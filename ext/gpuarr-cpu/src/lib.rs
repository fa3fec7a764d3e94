//! The host back end: runs plans on threads and SIMD.

mod backend;
mod flat;
mod kernels;
mod loops;
mod memory;
mod moves;
mod ordered;
mod simd;
mod threads;

use gpuarr_core::HostBackend;

pub use memory::prefault;

pub fn backend() -> &'static dyn HostBackend {
    &backend::Host
}
