//! Plans in which an element of the result depends on many others: scans, sorts, searches, compaction, bincounts,
//! matrix products, correlations, Fourier transforms and factorisations.
//!
//! What NVIDIA's libraries do not run is a fixed text in `kernels/ordered/`. A [`Variant`] picks one, with the types
//! and constants it needs.

mod bincount;
mod compact;
mod correlate;
mod cublas;
mod cufft;
mod fft;
mod linalg;
mod matmul;
mod scan;
mod search;
mod short_fft;
mod small_lu;
mod sort;

use std::ffi::CStr;
use std::hash::Hash;
use std::sync::Arc;

use gpuarr_core::plan::Dense;
use gpuarr_core::{Buffer, DType, Error, Plan, Result};

use crate::runtime::{Gpu, Module};

/// Threads in a block, unless a kernel says otherwise.
const THREADS: usize = 256;
/// Assumed by [`source`], which has no GPU to ask.
const H100_SHARED_MEMORY: usize = 227 << 10;

pub fn run(gpu: &'static Gpu, plan: &Plan, buffers: &[&Buffer]) -> Result<()> {
    match plan {
        Plan::Scan(plan) => scan::run(gpu, plan, buffers),
        Plan::Sort(plan) => sort::run(gpu, plan, buffers),
        Plan::Compact(plan) => compact::run(gpu, plan, buffers),
        Plan::Bincount(plan) => bincount::run(gpu, plan, buffers),
        Plan::Linalg(plan) if small_lu::suits(plan) => small_lu::run(gpu, plan, buffers),
        Plan::Linalg(plan) => linalg::run(gpu, plan, buffers),
        Plan::Matmul(plan) if matmul::suits(plan) => matmul::run(gpu, plan, buffers),
        Plan::Matmul(plan) => cublas::run(gpu, plan, buffers),
        Plan::Search(plan) => search::run(gpu, plan, buffers),
        Plan::Correlate(plan) => correlate::run(gpu, plan, buffers),
        Plan::Fft(plan) if short_fft::suits(plan) => short_fft::run(gpu, plan, buffers),
        Plan::Fft(plan) => fft::run(gpu, plan, buffers),
        _ => Err(Error::Internal(format!("no ordered kernel runs {plan:?}"))),
    }
}

pub fn source(plan: &Plan) -> String {
    match plan {
        Plan::Scan(plan) => scan::Kind::of(plan).source(),
        Plan::Sort(plan) => sort::Kind::of(plan, H100_SHARED_MEMORY).source(),
        Plan::Compact(plan) => compact::Kind::of(plan).source(),
        Plan::Bincount(plan) => bincount::Kind::of(plan).source(),
        Plan::Linalg(plan) if small_lu::suits(plan) => small_lu::Kind::of(plan).source(),
        Plan::Linalg(plan) => linalg::SingularVectors(plan.dtype).source(),
        Plan::Matmul(plan) if matmul::suits(plan) => matmul::Kind::of(plan).source(),
        Plan::Search(plan) => search::Kind::of(plan).source(),
        Plan::Correlate(plan) => correlate::Kind::of(plan).source(),
        Plan::Fft(plan) if short_fft::suits(plan) => short_fft::Kind::of(plan).source(),
        Plan::Fft(plan) => fft::source(plan),
        _ => "// cuBLAS runs this plan.\n".into(),
    }
}

/// Everything that a source text depends on.
trait Variant: Hash {
    /// The kernels in the text.
    fn names(&self) -> &'static [&'static CStr];
    fn source(&self) -> String;

    fn load(&self, gpu: &Gpu) -> Result<Arc<Module>> {
        gpu.module(self, self.names(), || self.source())
    }
}

/// A kernel's text after the types and constants that it needs.
fn specialize(file: &str, types: &[(&str, DType)], constants: &[(&str, usize)]) -> String {
    let types: String = types.iter().map(|(name, dtype)| format!("typedef {dtype} {name};\n")).collect();
    let constants: String = constants.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect();
    format!("#include \"types.cuh\"\n{types}{constants}#include \"ordered/{file}.cuh\"\n")
}

/// The unsigned type of the same size. Wrapping arithmetic and moves are the same for both, so they share kernels.
fn unsigned(dtype: DType) -> DType {
    match dtype.size() {
        1 => DType::UInt8,
        2 => DType::UInt16,
        4 => DType::UInt32,
        _ => DType::UInt64,
    }
}

fn address(buffers: &[&Buffer], operand: Dense) -> usize {
    buffers[operand.slot].address() + operand.offset
}

fn zeroed(gpu: &'static Gpu, len: usize) -> Result<Buffer> {
    let buffer = gpu.scratch(len)?;
    gpu.driver.fill(buffer.address(), 0, len)?;
    Ok(buffer)
}

/// The boards of `kernels/ordered/board.cuh` for `sequences` of `tiles` each. A lone tile needs none.
fn boards(gpu: &'static Gpu, sequences: usize, tiles: usize, total_size: usize) -> Result<Option<Buffer>> {
    (tiles > 1).then(|| zeroed(gpu, sequences * 2 * tiles * 2 * total_size)).transpose()
}

fn address_or_null(buffer: &Option<Buffer>) -> usize {
    buffer.as_ref().map_or(0, Buffer::address)
}
