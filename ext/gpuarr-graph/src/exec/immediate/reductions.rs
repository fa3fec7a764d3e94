//! Shortcuts for reductions and dot products.

use gpuarr_core::backend::Flat;
use gpuarr_core::layout::is_same_shape;
use gpuarr_core::{DType, Device, HostBackend, Reduction, Scalar};

use super::flat::{with_argument, with_flat};
use super::{MODEST, SMALL};
use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ir::statistic::{Reducer, Statistic};
use crate::ops::elementwise::Arg;

/// A reduction with more rows than this is quicker as one loop.
const FEW_ROWS: usize = 16;

/// The statistic of `len` elements, before it is cast to the dtype of the result.
#[inline]
fn reduce_row(
    host: &dyn HostBackend,
    statistic: Statistic,
    nan: bool,
    dtype: DType,
    len: usize,
    row: Flat,
) -> Option<Scalar> {
    use Statistic::*;
    let reduce = |reduction| host.reduce_flat(reduction, dtype, len, row);
    let over = |total: Scalar, count: usize| total.number().parts().0 / count as f64;
    match statistic {
        Min | Max => reduce(Reduction::Extreme { highest: statistic == Max, propagate_nan: nan }),
        ArgMin | ArgMax => reduce(Reduction::Position { highest: statistic == ArgMax, propagate_nan: nan }),
        _ if nan => None,
        Sum => reduce(Reduction::Sum),
        Product => reduce(Reduction::Product),
        _ if !dtype.is_float() => None,
        Mean | QuickMean => {
            let mean = over(reduce(Reduction::Sum)?, len);
            (mean.is_finite() || statistic == QuickMean).then(|| Scalar::float(dtype, mean))
        }
        Variance | Deviation => {
            let variance = over(reduce(Reduction::Deviations { skip_nan: false })?, len - 1);
            Some(Scalar::float(dtype, if statistic == Variance { variance } else { variance.sqrt() }))
        }
        Rms | Spread => None,
    }
}

impl Engine {
    #[inline]
    pub(crate) fn reduce_all_small(&mut self, statistic: Statistic, array: &Array, nan: bool) -> Option<Scalar> {
        let (dtype, size) = (array.dtype(), array.size());
        let result = statistic.result(dtype, size).ok().filter(|_| self.takes_shortcuts())?;
        let reduce = |elements: Flat| reduce_row(self.host, statistic, nan, dtype, size, elements);
        let value = with_argument(self.host, array.into(), array.shape(), dtype, reduce)?;
        self.launches += 1;
        Some(value.cast(result))
    }

    pub(crate) fn reduce_small(&mut self, reducer: Reducer, array: &Array, shape: &[usize]) -> Option<Array> {
        let (host, dtype, len) = (self.host, array.dtype(), reducer.row_len(array.shape()));
        let result = reducer.statistic.result(dtype, array.size()).ok()?;
        if !self.takes_shortcuts() || !(1..=SMALL.min(FEW_ROWS * len)).contains(&array.size()) {
            return None;
        }
        let rows = array.with_axes_last(reducer.axes).ok()?.0;
        with_argument(host, (&rows).into(), rows.shape(), dtype, |elements| {
            let Flat::Elements(from, start) = elements else { return None };
            let reduce = |(row, to): (usize, &mut [u8])| {
                let row = Flat::Elements(from, start + row * len * dtype.size());
                reduce_row(host, reducer.statistic, reducer.nan, dtype, len, row)
                    .map(|value| value.cast(result).write_to(to))
            };
            self.small_array(result, shape, |to| {
                to.with_bytes_mut(0, to.len(), |to| to.chunks_exact_mut(result.size()).enumerate().try_for_each(reduce))
                    .is_some()
            })
        })
    }

    #[inline]
    pub(crate) fn dot_small(&mut self, dtype: DType, left: Arg, right: Arg) -> Option<Scalar> {
        let (host, shape) = (self.host, left.shape());
        if !self.takes_shortcuts() || !is_same_shape(shape, right.shape()) {
            return None;
        }
        let len = shape.iter().product();
        let dot = |left: Flat| with_argument(host, right, shape, dtype, |right| host.dot_flat(dtype, len, left, right));
        with_argument(host, left, shape, dtype, dot).inspect(|_| self.launches += 1)
    }

    /// The sum of the squared magnitudes of floats or complex numbers.
    pub fn squared_norm_small(&mut self, array: &Array) -> Option<Scalar> {
        let is_on_host = array.cell.peek()?.buffer(Device::Cpu).is_some();
        if !(self.takes_shortcuts() && is_on_host && (1..=MODEST).contains(&array.size())) {
            return None;
        }
        let (host, dtype) = (self.host, array.dtype());
        let parts = array.size() * if dtype.is_complex() { 2 } else { 1 };
        let sum = |array: &Array| with_flat(array, |all| host.dot_flat(dtype.real(), parts, all, all));
        // The order does not matter, so a transposed matrix needs no copy.
        let found = sum(array).or_else(|| sum(&array.with_axes_last(1).ok()?.0)).or_else(|| {
            let copy = self.copy(array).ok()?;
            self.evaluate(&copy).ok().and_then(|()| sum(&copy))
        });
        found.inspect(|_| self.launches += 1)
    }
}
