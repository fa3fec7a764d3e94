//! The CUDA back end: turns plans into CUDA source, then compiles, caches and launches them.

pub mod headers;
pub mod runtime;

use gpuarr_core::{Backend, Buffer, Error, Plan, Result};

use runtime::Gpu;
pub use runtime::after_fork;

const LONGEST_ROW: usize = 16384;

/// Starts CUDA. `None` if there is no driver or no visible GPU; `Unavailable` if there is one that cannot be used.
pub fn open(ordinal: usize) -> Result<Option<&'static dyn Backend>> {
    Ok(Gpu::open(ordinal)?.map(|gpu| gpu as &dyn Backend))
}

/// The CUDA source that an H100 would run for a plan. It needs neither a GPU nor NVRTC.
pub fn source(plan: &Plan) -> String {
    headers::expand(&format!("// {plan:?}"))
}

fn run(_gpu: &'static Gpu, plan: &Plan, _buffers: &[&Buffer]) -> Result<()> {
    Err(Error::Internal(format!("no kernel for {plan:?}")))
}
