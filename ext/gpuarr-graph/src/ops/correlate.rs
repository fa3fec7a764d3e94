//! Sliding sums of products.

use gpuarr_core::layout::checked_size;
use gpuarr_core::plan::Correlate;
use gpuarr_core::{DType, Dims, Error, Family, Plan, Result};

use super::call::Inputs;
use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ir::statistic::Statistic;
use crate::placement::Work;

/// With fewer results than this, long weights are cut into pieces so that every thread has work.
const ENOUGH_RESULTS: usize = 1 << 19;
const SHORTEST_PIECE: usize = 1 << 11;

impl Engine {
    /// Along the last axis, result `i` of `count` is the sum over `j` of `weights[j] * array[i + j - lead]`, without
    /// the terms that fall outside. The dtype stays. Nothing may be empty, and `lead` is less than the weights' size.
    pub fn correlate(&mut self, array: &Array, weights: &Array, lead: usize, count: usize) -> Result<Array> {
        let dtype = match array.dtype().computed() {
            dtype if Family::Floats.contains(dtype) => dtype,
            DType::Int64 | DType::UInt64 => DType::Int64,
            dtype if dtype.is_integer() => DType::Int32,
            dtype => return Err(Error::Unsupported { op: "convolve", dtype }),
        };
        let ((&len, outer), taps) = (array.shape().split_last().unwrap_or((&1, &[])), weights.size());
        if array.size() == 0 || count == 0 || lead >= taps {
            let (left, right) = (array.shape().to_vec(), weights.shape().to_vec());
            return Err(Error::Mismatch { op: "convolve", left, right });
        }
        let rows = array.size() / len;
        let size = checked_size(&[rows, count])?;
        let span = taps.div_ceil((taps / SHORTEST_PIECE).min(ENOUGH_RESULTS / size).max(1));
        let mut inputs = Inputs::default();
        let (from, weights) =
            (self.add_dense(&mut inputs, array, dtype)?, self.add_dense(&mut inputs, weights, dtype)?);
        let plan = Correlate { dtype, rows, len, from, taps, span, weights, lead, count, to: inputs.result() };
        let pieces = Some(plan.pieces()).filter(|&pieces| pieces > 1);
        let shape: Dims = outer.iter().copied().chain(pieces).chain([count]).collect();
        let work = Work::of(size, dtype, 1).and(Work::of_product(2.0 * size as f32 * taps.min(len) as f32, dtype));
        let mut sums = self.call(Plan::Correlate(plan), inputs, work, dtype, &shape)?;
        if pieces.is_some() {
            sums = self.reduce(Statistic::Sum, &sums, 1 << outer.len(), false, false)?;
        }
        self.cast(&sums, array.dtype())
    }
}
