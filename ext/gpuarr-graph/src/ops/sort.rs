//! Sorting along axes.

use gpuarr_core::plan::Sort;
use gpuarr_core::{DType, Error, Family, Plan, Result};

use super::call::Inputs;
use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ir::slicing::Rows;
use crate::ir::statistic::index_dtype;
use crate::placement::Work;

impl Engine {
    /// Sorts through a set of axes in row-major order, with NaN last. The dtype and shape stay.
    pub fn sort(&mut self, array: &Array, axes: u64) -> Result<Array> {
        self.sort_rows(array, axes, None, 0)
    }

    /// Sorts unsigned keys whose lowest `bits` are their own positions, and so need no sorting.
    pub fn sort_numbered(&mut self, keys: &Array, bits: usize) -> Result<Array> {
        self.sort_rows(keys, crate::all_axes(keys.rank()), None, bits / 8)
    }

    /// Where each element of the [sorted](Engine::sort) array came from, counted through the axes. Ties keep their order.
    pub fn sort_positions(&mut self, array: &Array, axes: u64) -> Result<Array> {
        self.sort_rows(array, axes, Some(index_dtype(array.size())), 0)
    }

    fn sort_rows(&mut self, array: &Array, axes: u64, positions: Option<DType>, settled: usize) -> Result<Array> {
        let (dtype, size, rows) = (array.dtype().computed(), array.size(), Rows::new(array, axes)?);
        if !Family::Reals.contains(dtype) {
            return Err(Error::Unsupported { op: "sort", dtype });
        } else if size == 0 {
            return self.cast(array, positions.unwrap_or(array.dtype()));
        }
        let mut inputs = Inputs::default();
        let (from, to) = (self.add_dense(&mut inputs, &rows.array, dtype)?, inputs.result());
        let plan = Plan::Sort(Sort { dtype, rows: size / rows.len, len: rows.len, from, to, positions, settled });
        let work = Work::of(size, dtype, 4 * rows.len.ilog2());
        let mut result = self.call(plan, inputs, work, positions.unwrap_or(dtype), rows.array.shape())?;
        result.permute(&rows.back)?;
        self.cast(&result, positions.unwrap_or(array.dtype()))
    }
}
