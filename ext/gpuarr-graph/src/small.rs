//! Shortcuts for small, contiguous host arrays, where making a plan would cost more than the work.
//!
//! Each gives `None` when it does not apply, and the general path then gives the same result.

use std::cell::Ref;
use std::rc::Rc;

use gpuarr_core::backend::Flat;
use gpuarr_core::layout::checked_size;
use gpuarr_core::{Buffer, DType, Device, Op, Reduction, Result, Scalar};

use crate::array::Array;
use crate::elementwise::Arg;
use crate::engine::{Engine, Fusion};
use crate::node::Node;
use crate::placement::Mode;
use crate::statistic::Statistic;

/// Host work on at most this many elements runs at once. Up to here, recording and planning cost more than fusion saves.
pub const SMALL: usize = 1024;

/// Calls `read` with the elements of a small, contiguous array that is stored on the host.
#[inline]
pub fn with_flat<T>(array: &Array, read: impl FnOnce(Flat) -> Option<T>) -> Option<T> {
    if !(1..=SMALL).contains(&array.size()) || !array.is_typed() || !array.is_contiguous() {
        return None;
    }
    let node: Ref<Rc<Node>> = array.cell.peek()?;
    let buffer = node.buffer(Device::Cpu)?;
    read(Flat::Elements(&buffer, array.view.layout.offset as usize))
}

#[inline]
fn with_argument<T>(argument: Arg, dtype: DType, read: impl FnOnce(Flat) -> Option<T>) -> Option<T> {
    match argument {
        Arg::Scalar(scalar) => read(Flat::Scalar(scalar.cast(dtype))),
        Arg::Array(array) if array.rank() == 0 => read(Flat::Scalar(array.uniform_value()?.cast(dtype))),
        Arg::Array(array) if array.dtype() == dtype => with_flat(array, read),
        Arg::Array(_) => None,
    }
}

/// Repeats a value through `bytes`, doubling the filled part each time.
fn fill(bytes: &mut [u8], value: Scalar) {
    let mut filled = value.bytes().len().min(bytes.len());
    bytes[..filled].copy_from_slice(&value.bytes()[..filled]);
    while filled < bytes.len() {
        let more = filled.min(bytes.len() - filled);
        bytes.copy_within(..more, filled);
        filled += more;
    }
}

impl Engine {
    #[inline]
    pub(crate) fn takes_shortcuts(&self) -> bool {
        self.fusion == Fusion::On && self.mode() != Mode::Only(Device::Cuda)
    }

    /// A new array, if `fill` can write its buffer.
    #[inline]
    fn small_array(
        &mut self,
        dtype: DType,
        shape: &[usize],
        fill: impl FnOnce(&Buffer) -> bool,
    ) -> Option<Result<Array>> {
        let size: usize = shape.iter().product();
        match self.allocate(Device::Cpu, size * dtype.size()) {
            Ok(buffer) => fill(&buffer).then(|| {
                // Wrapping a number, as `2 * a` does, is no launch.
                self.launches += u64::from(!shape.is_empty());
                Ok(Array::of(Node::holding(dtype, size, buffer), shape))
            }),
            Err(error) => Some(Err(error)),
        }
    }

    #[inline]
    pub(crate) fn apply_small(&mut self, op: Op, dtype: DType, result: DType, all: &[Arg]) -> Result<Option<Array>> {
        let model = match *all {
            _ if !self.takes_shortcuts() || !op.is_primitive(dtype) => return Ok(None),
            [Arg::Array(a), Arg::Array(b)] if a.rank() == 0 => b,
            [Arg::Array(a), Arg::Array(b)] if a.shape() != b.shape() && b.rank() > 0 => return Ok(None),
            [Arg::Array(model), ..] | [_, Arg::Array(model)] => model,
            _ => return Ok(None),
        };
        let host = self.host;
        let mut run = |operands: &[Flat]| {
            self.small_array(result, model.shape(), |to| host.apply_flat(op, dtype, model.size(), operands, to))
        };
        with_argument(all[0], dtype, |first| match all.get(1) {
            Some(&second) => with_argument(second, dtype, |second| run(&[first, second])),
            None => run(&[first]),
        })
        .transpose()
    }

    pub(crate) fn full_small(&mut self, value: Scalar, shape: &[usize]) -> Option<Result<Array>> {
        if !self.takes_shortcuts() || checked_size(shape).ok()? > SMALL {
            return None;
        }
        self.small_array(value.dtype(), shape, |to| {
            to.with_bytes_mut(0, to.len(), |bytes| fill(bytes, value));
            true
        })
    }

    pub(crate) fn cast_small(&mut self, array: &Array, dtype: DType) -> Result<Option<Array>> {
        if !self.takes_shortcuts() || (dtype == array.dtype() && array.is_whole()) {
            return Ok(None);
        }
        let host = self.host;
        with_flat(array, |from| {
            self.small_array(dtype, array.shape(), |to| match from {
                Flat::Elements(from, offset) if dtype == array.dtype() => {
                    from.with_bytes(offset, to.len(), |bytes| {
                        to.with_bytes_mut(0, to.len(), |to| to.copy_from_slice(bytes))
                    });
                    true
                }
                _ => host.cast_flat(array.dtype(), dtype, array.size(), from, to),
            })
        })
        .transpose()
    }

    #[inline]
    pub(crate) fn reduce_small(&mut self, statistic: Statistic, array: &Array, nan: bool) -> Option<Scalar> {
        let (dtype, size) = (array.dtype(), array.size());
        let reduction = match statistic {
            _ if !self.takes_shortcuts() => return None,
            Statistic::Sum if !nan => Reduction::Sum,
            Statistic::Mean if !nan && dtype.is_float() => Reduction::Sum,
            Statistic::Product if !nan => Reduction::Product,
            Statistic::Min | Statistic::Max => {
                Reduction::Extreme { highest: statistic == Statistic::Max, propagate_nan: nan }
            }
            Statistic::ArgMin | Statistic::ArgMax => {
                Reduction::Position { highest: statistic == Statistic::ArgMax, propagate_nan: nan }
            }
            _ => return None,
        };
        let mut value = with_flat(array, |elements| self.host.reduce_flat(reduction, dtype, size, elements))?;
        if statistic == Statistic::Mean {
            value = Scalar::float(dtype, value.number().parts().0 / size as f64);
        }
        self.launches += 1;
        Some(value.cast(statistic.result(dtype, size).ok()?))
    }

    #[inline]
    pub(crate) fn dot_small(&mut self, dtype: DType, left: Arg, right: Arg) -> Option<Scalar> {
        let (Arg::Array(model), true) = (left, self.takes_shortcuts() && left.shape() == right.shape()) else {
            return None;
        };
        let dot =
            |left: Flat| with_argument(right, dtype, |right| self.host.dot_flat(dtype, model.size(), left, right));
        with_argument(left, dtype, dot).inspect(|_| self.launches += 1)
    }

    /// Writes a scalar or a contiguous array of the same shape into a contiguous view that nothing else depends on.
    pub(crate) fn store_small(&mut self, to: &Array, source: Arg) -> Option<()> {
        let is_apart = |from: &Array| from.shape() == to.shape() && !from.shares_storage(to);
        if !self.takes_shortcuts() || matches!(source, Arg::Array(from) if !is_apart(from)) || !to.cell.claim_on_host()
        {
            return None;
        }
        let len = to.size() * to.dtype().size();
        with_argument(source, to.dtype(), |source| {
            with_flat(to, |target| {
                let Flat::Elements(target, offset) = target else { return None };
                target.with_bytes_mut(offset, len, |target| match source {
                    Flat::Elements(from, offset) => from.with_bytes(offset, len, |bytes| target.copy_from_slice(bytes)),
                    Flat::Scalar(scalar) => fill(target, scalar),
                });
                Some(())
            })
        })
        .inspect(|()| self.launches += 1)
    }
}
