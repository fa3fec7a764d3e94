//! The CUDA back end: turns plans into CUDA source, then compiles, caches and launches them.

mod custom;
mod fused;
mod headers;
mod index;
mod ordered;
pub mod runtime;
mod staging;

use gpuarr_core::{Backend, Buffer, Plan, Result};

pub use custom::check;
use runtime::Gpu;
pub use runtime::after_fork;

/// Starts CUDA. `None` if there is no driver or no visible GPU; `Unavailable` if there is one that cannot be used.
pub fn open(ordinal: usize) -> Result<Option<&'static dyn Backend>> {
    Ok(Gpu::open(ordinal)?.map(|gpu| gpu as &dyn Backend))
}

/// The CUDA source that an H100 would run for a plan. It needs neither a GPU nor NVRTC.
pub fn source(plan: &Plan) -> String {
    headers::expand(&match plan {
        Plan::Loop(plan) => fused::source(plan),
        Plan::Custom(plan) => fused::custom_source(plan),
        Plan::Raw(plan) => plan.source.clone(),
        Plan::Copy(plan) => staging::copy_source(plan),
        Plan::Swap(plan) => staging::swap_source(plan),
        _ => ordered::source(plan),
    })
}

fn run(gpu: &'static Gpu, plan: &Plan, buffers: &[&Buffer]) -> Result<()> {
    match plan {
        Plan::Loop(plan) => fused::run(gpu, plan, buffers),
        Plan::Custom(plan) => fused::run_custom(gpu, plan, buffers),
        Plan::Raw(plan) => custom::launch(gpu, plan, buffers),
        Plan::Copy(plan) => staging::copy(gpu, plan, buffers),
        Plan::Swap(plan) => staging::swap(gpu, plan, buffers),
        _ => ordered::run(gpu, plan, buffers),
    }
}
