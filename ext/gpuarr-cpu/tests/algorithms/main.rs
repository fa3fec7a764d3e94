//! Sorts, scans and products on the CPU, against naive references.

mod suite;
mod threads;

fn device() -> Option<&'static dyn gpuarr_core::Backend> {
    Some(gpuarr_cpu::backend())
}
