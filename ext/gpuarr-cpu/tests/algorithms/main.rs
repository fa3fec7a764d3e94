//! Sorts, scans and products on the CPU, against naive references.

mod suite;
mod threads;

fn device() -> &'static dyn gpuarr_core::Backend {
    gpuarr_cpu::backend()
}

suite::tests!();
