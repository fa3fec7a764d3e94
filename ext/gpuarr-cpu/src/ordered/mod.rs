//! Plans in which an element of the result depends on many others: scans, sorts, compaction, bincounts and products.

mod bincount;
mod compact;
mod jobs;
mod matmul;
mod scan;
mod sort;

use gpuarr_core::{Buffer, Error, Plan, Result};

pub fn run(plan: &Plan, buffers: &[&Buffer]) -> Result<()> {
    let outcome = match plan {
        Plan::Scan(plan) => scan::run(plan, buffers),
        Plan::Sort(plan) => sort::run(plan, buffers),
        Plan::Compact(plan) => compact::run(plan, buffers),
        Plan::Bincount(plan) => bincount::run(plan, buffers),
        Plan::Matmul(plan) => matmul::run(plan, buffers),
        _ => None,
    };
    outcome.unwrap_or_else(|| Err(Error::Internal(format!("no ordered algorithm runs {plan:?}"))))
}
