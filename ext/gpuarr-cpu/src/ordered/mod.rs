//! Plans in which an element of the result depends on many others: scans, sorts, searches, compaction, bincounts,
//! matrix products, correlations, Fourier transforms and factorisations.

mod bincount;
mod compact;
mod correlate;
mod fft;
mod jobs;
pub mod linalg;
mod matmul;
mod scan;
mod search;
mod sort;

use gpuarr_core::{Buffer, Error, Plan, Result};

pub fn run(plan: &Plan, buffers: &[&Buffer]) -> Result<()> {
    let outcome = match plan {
        Plan::Scan(plan) => scan::run(plan, buffers),
        Plan::Sort(plan) => sort::run(plan, buffers),
        Plan::Compact(plan) => compact::run(plan, buffers),
        Plan::Bincount(plan) => bincount::run(plan, buffers),
        Plan::Linalg(plan) => linalg::run(plan, buffers),
        Plan::Matmul(plan) => matmul::run(plan, buffers),
        Plan::Search(plan) => search::run(plan, buffers),
        Plan::Correlate(plan) => correlate::run(plan, buffers),
        Plan::Fft(plan) => Some(fft::run(plan, buffers)),
        _ => None,
    };
    outcome.unwrap_or_else(|| Err(Error::Internal(format!("no ordered algorithm runs {plan:?}"))))
}
