//! Operations whose results depend on the order of many elements: scans, sorts and histograms. They run at once.

use gpuarr_core::plan::{Bincount, Dense, Scan, Sort};
use gpuarr_core::{DType, Device, Dims, Error, Family, Op, Plan, Result, Scalar};

use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ir::statistic::index_dtype;
use crate::placement::Work;

/// An array with some of its axes moved to the end, where they form rows.
struct Rows {
    array: Array,
    /// The permutation that moves them back.
    back: Dims,
    len: usize,
}

impl Rows {
    fn new(array: &Array, axes: u64) -> Result<Rows> {
        let (moved, order) = array.with_axes_last(axes)?;
        let mut back = order.clone();
        order.iter().enumerate().for_each(|(new, &old)| back[old] = new);
        let len = moved.shape()[array.rank() - axes.count_ones() as usize..].iter().product();
        Ok(Rows { array: moved, back, len })
    }
}

impl Engine {
    /// Running sums, or products, through a set of axes in row-major order. The dtype and shape stay.
    /// With `skip_nan`, a NaN adds nothing, but is kept until the first number.
    pub fn scan(&mut self, array: &Array, axes: u64, product: bool, skip_nan: bool) -> Result<Array> {
        let (dtype, wide) = (array.dtype(), array.dtype().computed());
        if !Family::Numbers.contains(wide) {
            return Err(Error::Unsupported { op: if product { "cumprod" } else { "cumsum" }, dtype });
        } else if array.size() == 0 {
            return self.copy(array);
        } else if skip_nan && dtype.range().is_none() {
            let is_number = self.apply(Op::Equal, dtype, &[array.into(); 2])?;
            let neutral = Scalar::integer(dtype, product.into());
            let numbers = self.select(dtype, (&is_number).into(), array.into(), neutral.into())?;
            let counts = self.cast(&is_number, index_dtype(array.size()))?;
            let (totals, seen) = (self.scan(&numbers, axes, product, false)?, self.scan(&counts, axes, false, false)?);
            return self.select(dtype, (&seen).into(), (&totals).into(), array.into());
        }
        // The GPU converts half floats as it sums them. The CPU converts them faster in passes of their own.
        let wide = if dtype.is_half() && !product && self.device_of(array) == Device::Cuda { dtype } else { wide };
        let rows = Rows::new(array, axes)?;
        // Neighbouring axes are scanned where they are.
        let first = (axes.trailing_zeros() as usize).min(array.rank());
        let are_adjacent = ((axes >> first) + 1).is_power_of_two();
        let (input, outer) = match are_adjacent {
            true => (array, array.shape()[..first].iter().product()),
            false => (&rows.array, array.size() / rows.len),
        };
        let (node, offset) = self.dense(input, wide)?;
        let (from, to) = (Dense { slot: 0, offset }, Dense { slot: 1, offset: 0 });
        let plan = Plan::Scan(Scan {
            dtype: wide,
            product,
            shape: [outer, rows.len, array.size() / outer / rows.len],
            from,
            to,
        });
        let mut result = self.produce(plan, &[node], Work::of(array.size(), wide, 8), wide, input.shape())?;
        if !are_adjacent {
            result.permute(&rows.back)?;
        }
        self.cast(&result, dtype)
    }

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
        let (node, offset) = self.dense(&rows.array, dtype)?;
        let (from, to) = (Dense { slot: 0, offset }, Dense { slot: 1, offset: 0 });
        let plan = Plan::Sort(Sort { dtype, rows: size / rows.len, len: rows.len, from, to, positions, settled });
        let work = Work::of(size, dtype, 4 * rows.len.ilog2());
        let mut result = self.produce(plan, &[node], work, positions.unwrap_or(dtype), rows.array.shape())?;
        result.permute(&rows.back)?;
        self.cast(&result, positions.unwrap_or(array.dtype()))
    }

    /// Along the last axis, counts each of the integers in `0..bins`, or sums its weights, which broadcast to the array.
    /// `result` is `UInt32` or `UInt64` for counts, and `Int32`, `Int64`, `SFloat` or `DFloat` for weights.
    pub fn bincount(&mut self, array: &Array, weights: Option<&Array>, bins: usize, result: DType) -> Result<Array> {
        let (&len, outer) = array.shape().split_last().unwrap_or((&1, &[]));
        let shape: Dims = outer.iter().copied().chain([bins]).collect();
        if array.size() == 0 {
            return self.full(Scalar::integer(result, 0), &shape);
        }
        let (low, high) = self.integer_range(array)?;
        if low < 0 || high >= bins as i128 {
            return Err(Error::Index { index: if low < 0 { low } else { high }, len: bins });
        }
        let dtype = if array.dtype() == DType::Int64 { DType::Int64 } else { index_dtype(bins) };
        let (node, offset) = self.dense(array, dtype)?;
        let (mut sources, from) = (vec![node], Dense { slot: 0, offset });
        let weights = weights.map(|weights| {
            let mut weights = weights.clone();
            weights.broadcast(array.shape())?;
            let (node, offset) = self.dense(&weights, result)?;
            sources.push(node);
            Ok::<_, Error>(Dense { slot: 1, offset })
        });
        let (weights, to) = (weights.transpose()?, Dense { slot: sources.len(), offset: 0 });
        let plan = Plan::Bincount(Bincount { dtype, rows: array.size() / len, len, bins, from, weights, result, to });
        self.produce(plan, &sources, Work::of(array.size(), dtype, 8), result, &shape)
    }
}
