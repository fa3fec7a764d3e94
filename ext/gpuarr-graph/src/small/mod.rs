//! Shortcuts for small host arrays, where making a plan would cost more than the work.
//!
//! Each gives `None` when it does not apply or finds no memory, and the general path then does the job.

mod flat;

use std::rc::Rc;

use gpuarr_core::backend::Flat;
use gpuarr_core::layout::{checked_size, is_same_shape};
use gpuarr_core::{Buffer, DType, Device, HostBackend, Op, Reduction, Scalar};

use crate::array::Array;
use crate::elementwise::{Arg, common_shape, model};
use crate::engine::{Engine, Fusion};
use crate::node::{Node, Operand, Recipe};
use crate::placement::Mode;
use crate::statistic::{Reducer, Statistic};
pub use flat::with_flat;
use flat::{TINY, fill, laid_out, spread, with_argument, with_operand};

/// Host work on at most this many elements runs at once. Up to here, recording and planning cost more than fusion saves.
pub const SMALL: usize = 1024;
/// Up to here, work that has nothing to fuse with still needs no plan: one thread does it in a few microseconds.
const MODEST: usize = 8192;
/// The same for the result of an addition, and less in proportion to an op's cost.
const CHEAP_BYTES: usize = 128 << 10;
/// A reduction with more rows than this is quicker as one loop.
const FEW_ROWS: usize = 16;
/// More readers than this are quicker as extra outputs of the write's own loop.
const FEW_READERS: usize = 2;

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
        Mean => Some(Scalar::float(dtype, over(reduce(Reduction::Sum)?, len))),
        Variance | Deviation => {
            let variance = over(reduce(Reduction::Deviations { skip_nan: false })?, len - 1);
            Some(Scalar::float(dtype, if statistic == Variance { variance } else { variance.sqrt() }))
        }
        Rms | Spread => None,
    }
}

impl Engine {
    #[inline]
    fn takes_shortcuts(&self) -> bool {
        self.fusion == Fusion::On && self.mode() != Mode::Only(Device::Cuda)
    }

    /// A new node in the given shape, if `write` can fill its buffer.
    #[inline]
    fn small_node(&mut self, dtype: DType, shape: &[usize], write: impl FnOnce(&Buffer) -> bool) -> Option<Rc<Node>> {
        let buffer = self.host.allocate(shape.iter().product::<usize>() * dtype.size()).ok().filter(write)?;
        Some(self.small_result(dtype, shape, buffer))
    }

    #[inline]
    fn small_array(&mut self, dtype: DType, shape: &[usize], write: impl FnOnce(&Buffer) -> bool) -> Option<Array> {
        self.small_node(dtype, shape, write).map(|node| Array::of(node, shape))
    }

    #[inline]
    fn small_result(&mut self, dtype: DType, shape: &[usize], buffer: Buffer) -> Rc<Node> {
        // Wrapping a number, as `2 * a` does, is no launch.
        self.launches += u64::from(!shape.is_empty());
        self.bytes_allocated += buffer.len() as u64;
        Node::holding(dtype, shape.iter().product(), buffer)
    }

    #[inline]
    pub(crate) fn apply_small(&mut self, op: Op, dtype: DType, result: DType, all: &[Arg]) -> Option<Array> {
        let is_large = |argument: &Arg| matches!(argument, Arg::Array(array) if array.size() > SMALL);
        if all.iter().any(is_large) || !self.takes_shortcuts() {
            return None;
        }
        let (model, broadcast) = (model(all), &mut None);
        let shape = match model {
            Some(model) => model.shape(),
            None => broadcast.insert(common_shape(op.name(), all).ok().filter(|shape| !shape.is_empty())?),
        };
        let (host, len) = (self.host, Some(shape.iter().product()).filter(|len| *len <= SMALL)?);
        let mut run =
            |operands: &[Flat]| self.small_node(result, shape, |to| host.apply_flat(op, dtype, len, operands, to));
        let node = with_argument(host, all[0], shape, dtype, |first| match all.get(1) {
            Some(&second) => with_argument(host, second, shape, dtype, |second| run(&[first, second])),
            None => run(&[first]),
        })?;
        Some(if let Some(model) = model { model.alike(node) } else { Array::of(node, shape) })
    }

    /// The result of a pending node that has turned out to be a fill, or one op or cast on stored host arrays.
    pub(crate) fn evaluate_small(&mut self, node: &Node) -> Option<Buffer> {
        let is_modest = |cost: u32| node.size <= MODEST || node.bytes() <= CHEAP_BYTES / cost as usize;
        let expression = node.expression().filter(|it| is_modest(it.weight.own) && self.takes_shortcuts())?;
        let (host, len) = (self.host, node.size);
        let (first, last) = (expression.operands.first()?, expression.operands.last()?);
        let result = |write: &dyn Fn(&Buffer) -> bool| host.allocate(node.bytes()).ok().filter(write);
        let buffer = match (&expression.recipe, first) {
            // A fill that has no device yet is small enough to be placed on the host.
            (Recipe::Cast, Operand::Scalar(value)) if expression.device != Some(Device::Cuda) => result(&|to| {
                to.with_bytes_mut(0, to.len(), |bytes| fill(bytes, value.cast(node.dtype)));
                true
            }),
            _ if expression.device != Some(Device::Cpu) => None,
            (Recipe::Cast, _) if first.dtype() != node.dtype => with_operand(first, first.dtype(), |from| {
                result(&|to| host.cast_flat(first.dtype(), node.dtype, len, from, to))
            }),
            (&Recipe::Apply(op, dtype), _) => with_operand(first, dtype, |first| {
                with_operand(last, dtype, |last| {
                    result(&|to| host.apply_flat(op, dtype, len, &[first, last][..op.arity()], to))
                })
            }),
            _ => None,
        }?;
        self.launches += 1;
        self.bytes_allocated += buffer.len() as u64;
        Some(buffer)
    }

    pub(crate) fn full_small(&mut self, value: Scalar, shape: &[usize]) -> Option<Array> {
        if !self.takes_shortcuts() || checked_size(shape).ok()? > SMALL {
            return None;
        }
        self.small_array(value.dtype(), shape, |to| {
            to.with_bytes_mut(0, to.len(), |bytes| fill(bytes, value));
            true
        })
    }

    /// `start` and `step` have the dtype that the elements are computed in.
    pub(crate) fn sequence_small(
        &mut self,
        dtype: DType,
        shape: &[usize],
        start: Scalar,
        step: Scalar,
    ) -> Option<Array> {
        let is_plain = start.dtype() == DType::Int64 || matches!(dtype, DType::SFloat | DType::DFloat);
        if !self.takes_shortcuts() || !is_plain || checked_size(shape).ok()? > TINY {
            return None;
        }
        let element = |at: i64| match start.dtype() {
            DType::Int64 => Scalar::of(DType::Int64, step.get::<i64>().wrapping_mul(at).wrapping_add(start.get())),
            wide => Scalar::of(wide, start.get::<f64>() + step.get::<f64>() * at as f64),
        };
        self.small_array(dtype, shape, |to| {
            to.with_bytes_mut(0, to.len(), |bytes| {
                (0..)
                    .zip(bytes.chunks_exact_mut(dtype.size()))
                    .for_each(|(at, to)| element(at).cast(dtype).write_to(to));
            });
            true
        })
    }

    /// A contiguous copy as `dtype`.
    pub(crate) fn cast_small(&mut self, array: &Array, dtype: DType) -> Option<Rc<Node>> {
        if !self.takes_shortcuts() || (dtype == array.dtype() && array.is_whole()) {
            return None;
        }
        laid_out(self.host, array, array.shape(), dtype).map(|buffer| self.small_result(dtype, array.shape(), buffer))
    }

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

    /// Evaluates the pending readers of an array's cell, oldest first, if they are a few lone ops: the temporaries of
    /// `m[i, true] -= m[0, true] * 2`, which a write has to store anyway.
    fn settle_readers(&mut self, array: &Array) -> Option<()> {
        let readers = array.cell.peek()?.readers.borrow_mut().survivors(Node::is_pending);
        if array.is_whole() || readers.len() > FEW_READERS {
            return None;
        }
        for reader in readers.iter().rev().filter(|reader| reader.is_pending()) {
            let buffer = self.evaluate_small(reader)?;
            self.settle(reader, buffer);
        }
        Some(())
    }

    /// Writes into a strided view of a host buffer that nothing else depends on.
    pub(crate) fn store_small(&mut self, to: &Array, source: Arg) -> Option<()> {
        let limit = match to.is_contiguous() {
            true if to.is_whole() => SMALL,
            true => MODEST,
            false => TINY,
        };
        let is_small = (1..=limit).contains(&to.size());
        let is_apart = !matches!(source, Arg::Array(from) if from.shares_storage(to));
        if !(self.takes_shortcuts() && is_small && is_apart && to.is_typed()) {
            return None;
        } else if !to.cell.claim_on_host() {
            self.settle_readers(to).filter(|()| to.cell.claim_on_host())?;
        }
        let node = to.cell.peek()?;
        let target = node.buffer(Device::Cpu)?;
        with_argument(self.host, source, to.shape(), to.dtype(), |source| {
            target.with_bytes_mut(0, target.len(), |bytes| spread(source, &to.view.layout, to.dtype().size(), bytes));
            Some(())
        })
        .inspect(|()| self.launches += 1)
    }
}
