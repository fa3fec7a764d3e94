//! Shortcuts for small host arrays, where making a plan would cost more than the work.
//!
//! Each gives `None` when it does not apply or finds no memory, and the general path then does the job.

mod flat;
mod moves;
mod reductions;

use std::rc::Rc;

use gpuarr_core::backend::Flat;
use gpuarr_core::layout::{checked_size, size_of_shape};
use gpuarr_core::{Buffer, DType, Device, Op, Scalar};

use crate::engine::{Engine, Fusion};
use crate::ir::array::Array;
use crate::ir::node::{Node, Operand, Recipe};
use crate::ops::elementwise::Arg;
use crate::placement::Mode;
pub use flat::with_flat;
use flat::{laid_out, with_argument, with_operand};
use moves::{TINY, Walk, blend, fill, with_elements};

/// Host work on at most this many elements runs at once. Up to here, recording and planning cost more than fusion saves.
pub const SMALL: usize = 1024;
/// Up to here, work that has nothing to fuse with still needs no plan: one thread does it in a few microseconds.
const MODEST: usize = 8192;
/// The same for the result of an addition, and less in proportion to an op's cost.
const CHEAP_BYTES: usize = 128 << 10;
/// A choice among more elements than this is quicker as a loop, which is vectorized.
const FEW_CHOICES: usize = 128;
/// More readers than this are quicker as extra outputs of the write's own loop.
const FEW_READERS: usize = 2;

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

    /// An op on arguments that broadcast to `shape`.
    #[inline]
    pub(crate) fn apply_small(
        &mut self,
        op: Op,
        dtype: DType,
        result: DType,
        all: &[Arg],
        shape: &[usize],
    ) -> Option<Rc<Node>> {
        let (host, len) = (self.host, size_of_shape(shape));
        if len > SMALL || !self.takes_shortcuts() {
            return None;
        }
        let mut run =
            |operands: &[Flat]| self.small_node(result, shape, |to| host.apply_flat(op, dtype, len, operands, to));
        with_argument(host, all[0], shape, dtype, |first| match all.get(1) {
            Some(&second) => with_argument(host, second, shape, dtype, |second| run(&[first, second])),
            None => run(&[first]),
        })
    }

    /// The choice between two arguments by a third, which all broadcast to `shape`.
    pub(crate) fn select_small(&mut self, dtype: DType, all: [Arg; 3], shape: &[usize]) -> Option<Rc<Node>> {
        let (host, len, [condition, chosen, other]) = (self.host, size_of_shape(shape), all);
        if len > FEW_CHOICES || !self.takes_shortcuts() {
            return None;
        }
        with_argument(host, condition, shape, DType::Bit, |condition| {
            with_argument(host, chosen, shape, dtype, |chosen| {
                with_argument(host, other, shape, dtype, |other| {
                    self.small_node(dtype, shape, |to| {
                        to.with_bytes_mut(0, to.len(), |to| blend(condition, [other, chosen], dtype, to));
                        true
                    })
                })
            })
        })
    }

    /// The row-major positions, as `Int32`, at which a `Bit` array is `wanted`.
    pub(crate) fn nonzero_small(&mut self, mask: &Array, wanted: bool) -> Option<Array> {
        if mask.size() > SMALL || !self.takes_shortcuts() {
            return None;
        }
        let (mut positions, mut count) = ([0; SMALL + 1], 0);
        with_argument(self.host, mask.into(), mask.shape(), DType::Bit, |bits| {
            with_elements(bits, |bits, _| {
                // Every position is written, and only the wanted ones are kept: a branch would often be mispredicted.
                for (at, &bit) in (0i32..).zip(&bits[..mask.size()]) {
                    positions[count] = at;
                    count += usize::from((bit != 0) == wanted);
                }
            });
            Some(())
        })?;
        self.small_array(DType::Int32, &[count], |to| {
            to.with_bytes_mut(0, to.len(), |to| to.copy_from_slice(bytemuck::cast_slice(&positions[..count])));
            true
        })
    }

    /// The result of a pending node that has turned out to be a fill, or one op, cast or gather on stored host arrays.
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
            (Recipe::Gather(view), Operand::Elements(source, _)) => {
                let (walk, from) = (Walk::of(view)?, source.buffer(Device::Cpu)?);
                host.allocate(node.bytes()).ok().inspect(|to| walk.collect(&from, to))
            }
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

    /// Writes into a view of a host buffer that nothing else depends on.
    pub(crate) fn store_small(&mut self, to: &Array, source: Arg) -> Option<()> {
        let is_apart = !matches!(source, Arg::Array(from) if from.shares_storage(to));
        let can_wait = to.size() > SMALL && to.is_whole();
        if !self.takes_shortcuts() || !is_apart || can_wait || to.dtype() != to.cell.dtype {
            return None;
        }
        let walk = Walk::of(&to.view)?;
        if !to.cell.claim_on_host() {
            self.settle_readers(to).filter(|()| to.cell.claim_on_host())?;
        }
        let node = to.cell.peek()?;
        let target = node.buffer(Device::Cpu)?;
        with_argument(self.host, source, to.shape(), to.dtype(), |source| {
            walk.spread(source, &target);
            Some(())
        })
        .inspect(|()| self.launches += 1)
    }
}
