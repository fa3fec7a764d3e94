//! Writes. Each acts as if its source had been read first, and leaves every earlier result with the value it had.
//!
//! A write to a whole cell gives it a new node. A write to part of one either evaluates the node's pending readers and
//! changes it in place, or leaves it to them and changes a copy: whichever moves fewer bytes.

use std::rc::Rc;

use gpuarr_core::layout::extent;
use gpuarr_core::ndloop::plan_copy;
use gpuarr_core::{Device, Dims, Error, Layout, Plan, Result, Scalar, dims};
use smallvec::smallvec;

use super::record::Draft;
use crate::devices::Mode;
use crate::engine::Engine;
use crate::exec::run::Purpose;
use crate::ir::argument::Arg;
use crate::ir::array::Array;
use crate::ir::cell::{Cell, WriteLock};
use crate::ir::node::Node;
use crate::ir::op::{Call, Operand, Operands, Recipe};
use crate::ir::uses::Hold;
use crate::ir::view::{in_bytes, strided};
use crate::memory::residence::home;
use crate::placement::{Placed, Work};
use crate::schedule::cost::Time;

/// This many readers are likely to be the temporaries of the write's own source, and to share its launch.
const FUSED_READERS: usize = 4;

/// The right to change a stored node in place. Until it is dropped, other calls wait to read it or to write its cell.
pub struct Claim {
    pub node: Rc<Node>,
    /// A call may claim a cell twice.
    is_first: bool,
    _lock: WriteLock,
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.is_first {
            self.node.uses.set_fence(None);
        }
    }
}

impl Engine {
    /// Casts `source`, broadcasts it and writes it to the elements of `to`. Where `to` repeats one, the last write wins.
    pub fn store(&mut self, to: &Array, source: Arg) -> Result<()> {
        if self.exec.store_now(to, source).is_some() {
            return Ok(());
        }
        let source = self.operand("store", source.prepared(to.dtype()), to.shape())?;
        self.store_operand(to, source, false)
    }

    /// [`store`](Engine::store) of a new result that is never read again. If it is pending and reads `to`, as the
    /// result of an in-place op does, it then needs no buffer of its own.
    pub fn store_temporary(&mut self, to: &Array, source: &Array) -> Result<()> {
        // A scatter reads stored elements.
        if !to.is_typed() || to.view.repeats {
            self.evaluate(source)?;
        }
        if !source.is_pending() || to.is_whole() {
            return self.store(to, source.into());
        }
        let operand = self.operand("store", source.into(), to.shape())?;
        let (node, order) = (Rc::from(source.cell.node()?), source.cell.order().as_deref().cloned());
        source.cell.bind(None);
        let holds = 1 + usize::from(order.is_some());
        let is_unreachable = |node: &Node| node.uses.cells.get() == 0 && node.uses.holds.get() <= holds;
        let is_spent = is_unreachable(&node) && operand.node().is_some_and(|node| is_unreachable(node));
        self.store_operand(to, operand, is_spent).inspect_err(|_| {
            source.cell.bind(Some(node));
            source.cell.set_order(order);
        })
    }

    /// Nothing but this write can reach a source that `is_spent`, so it need not be kept from what the write changes.
    fn store_operand(&mut self, to: &Array, source: Operand, is_spent: bool) -> Result<()> {
        let _lock = to.cell.lock(self.memory().call)?;
        if to.is_whole() && !to.is_pinned() {
            let node = self.node_of(source, to.dtype(), to.shape())?;
            let is_overwrite = to.is_filled();
            to.cell.bind(Some(Rc::clone(&node)));
            node.want(is_overwrite);
            return Ok(());
        } else if to.size() == 0 {
            return Ok(());
        }
        let device = self.write_device(to, to.size(), source.node())?;
        if to.is_typed() && !to.view.repeats {
            self.write_part(to, source, is_spent, device)
        } else {
            self.scatter(to, source, device)
        }
    }

    /// Where to write `count` elements. A small write never transfers the array.
    pub(super) fn write_device(&mut self, to: &Array, count: usize, source: Option<&Hold>) -> Result<Device> {
        if to.is_pinned() {
            return Ok(Device::Cpu);
        } else if let Mode::Only(device) = self.mode() {
            return Ok(device);
        }
        let only_home = |node: &Hold| match [Device::Cuda, Device::Cpu].map(|it| node.whereabouts.is_away_from(it)) {
            [false, false] => None,
            [on_host, _] => Some(if on_host { Device::Cpu } else { Device::Cuda }),
        };
        let target = to.cell.node().ok();
        let (bytes, total) = (count * to.dtype().size(), to.cell.size * to.cell.dtype.size());
        let homes = (target.as_ref().and_then(|node| home(node)), target.as_ref().and_then(only_home));
        let device = match (source.and_then(only_home), homes) {
            (Some(device), _) if 2 * bytes >= total => device,
            (_, (Some(device), _)) | (Some(_), (_, Some(device))) | (Some(device), _) => device,
            (None, _) => {
                let is_placed = target.as_ref().is_some_and(|node| !node.whereabouts.is_open());
                let work = Work::of(if is_placed { count } else { to.cell.size }, to.dtype(), 1);
                self.place(work, target.iter())?.device
            }
        };
        Ok(self.exec.actual(device))
    }

    /// The node of a cell that this call has locked, stored. A cell that was never filled becomes zeros.
    fn stored_node(&mut self, cell: &Cell, device: Device) -> Result<Rc<Node>> {
        if cell.peek().is_none() {
            let zero = Operand::Scalar(Scalar::integer(cell.dtype, 0));
            cell.bind(Some(self.compute(Draft::cast(zero, cell.dtype, &[cell.size]), device)?));
        }
        let node = cell.node()?;
        self.evaluate_near(&node, device).map(|()| node.into())
    }

    /// Makes the cell the only holder of a stored node with the same values.
    pub(super) fn claim(&mut self, cell: &Rc<Cell>, device: Device) -> Result<Claim> {
        let _lock = cell.lock(self.memory().call)?;
        let node = self.stored_node(cell, device)?;
        let readers = node.readers.borrow_mut().survivors(Node::is_pending);
        if should_copy(&node, readers.len(), &readers, node.bytes()) {
            let copy = self.copy_parts(&node, &[whole(&node)], device)?;
            cell.bind(Some(copy.clone()));
            return self.fence(cell, copy);
        }
        let claim = self.fence(cell, node)?;
        if !readers.is_empty() {
            self.exec.run(readers.iter(), Purpose::Keep)?;
        }
        Ok(claim)
    }

    /// Claims a cell's node as it is. Only a pinned one can still be in use by another call.
    fn fence(&self, cell: &Rc<Cell>, node: Rc<Node>) -> Result<Claim> {
        let (call, _lock) = (self.memory().call, cell.lock(self.memory().call)?);
        if node.uses.leases.get() > 0 {
            return Err(Error::Busy);
        }
        node.checks.take();
        cell.set_order(None);
        Ok(Claim { is_first: node.uses.set_fence(Some(call)).is_none(), node, _lock })
    }

    /// A new node of the same size, in which only `parts` have been filled in.
    fn copy_parts(&mut self, node: &Rc<Node>, parts: &[Layout], device: Device) -> Result<Rc<Node>> {
        let copy = |part: &Layout| {
            let [from, to] = [0, 1].map(|slot| strided(slot, part).into());
            Plan::Copy(plan_copy(node.dtype.size(), &part.shape, from, to, false))
        };
        let (call, operands) = (Call::new(parts.iter().map(copy), 1), smallvec![Operand::whole(node.clone())]);
        let copy = self.run_call(call, operands, Placed::on(device), &[(node.dtype, node.size)])?.remove(0);
        copy.whereabouts.cpu_time_spent.set(node.whereabouts.cpu_time_spent.get());
        Ok(copy)
    }

    /// Computes the source straight into a strided view.
    fn write_part(&mut self, to: &Array, source: Operand, is_spent: bool, device: Device) -> Result<()> {
        let (old, unit) = (self.stored_node(&to.cell, device)?, to.dtype().size());
        let reads_old = source.node().is_some_and(|node| Rc::ptr_eq(node, &old));
        if reads_old && matches!(&source, Operand::Elements(_, Some(view)) if view.is_same_walk(&to.view.in_elements()))
        {
            return Ok(());
        }
        let is_large = 2 * to.size() >= old.size && Time::moving(old.bytes()) > Time::LAUNCH * 2.0;
        let rest = is_large.then(|| complement(&to.view.layout, unit, old.bytes())).flatten();
        let kept_bytes = old.bytes() - if rest.is_some() { to.size() * unit } else { 0 };
        let mut readers = old.readers.borrow_mut().survivors(Node::is_pending);
        let holds = readers.len() + usize::from(reads_old);
        readers.retain(|reader| !(is_spent && source.node().is_some_and(|node| Rc::ptr_eq(node, reader))));
        if !should_copy(&old, holds, &readers, kept_bytes) {
            let claim = self.fence(&to.cell, old)?;
            return self.write_into(&claim.node, to, source, &readers, device);
        }
        // Held, it takes no write from another thread, which the copy would lack.
        let old = Hold::from(old);
        let copy = self.copy_parts(&old, &rest.unwrap_or_else(|| vec![whole(&old)]), device)?;
        self.write_into(&copy, to, source, &[], device)?;
        to.cell.bind(Some(copy));
        Ok(())
    }

    /// Stores the target's `readers`, and writes the source where `to` lies in it. That is one loop if nothing overlaps.
    fn write_into(
        &mut self,
        target: &Rc<Node>,
        to: &Array,
        source: Operand,
        readers: &[Rc<Node>],
        device: Device,
    ) -> Result<()> {
        let write = |engine: &mut Engine, source: Operand, readers: &[Rc<Node>]| {
            let operands =
                smallvec![source, Operand::Elements(target.clone().into(), Some(to.view.in_elements().into()))];
            let draft = Draft::new(Recipe::Write, to.dtype(), to.shape(), operands, 1);
            let node = engine.new_node(draft, Some(Placed::on(device)))?;
            engine.exec.run(readers.iter().chain([&node]), Purpose::Keep)
        };
        let mut is_done = write(self, source.clone(), readers)?;
        if !is_done && !readers.is_empty() {
            self.exec.run(readers.iter(), Purpose::Keep)?;
            is_done = write(self, source.clone(), &[])?;
        }
        if !is_done {
            let apart = self.compute(Draft::cast(source, to.dtype(), to.shape()), device)?;
            write(self, Operand::whole(apart), &[])?;
        }
        target.keep_only(device);
        Ok(())
    }

    /// Writes through the staging copy, which serves any view.
    fn scatter(&mut self, to: &Array, source: Operand, device: Device) -> Result<()> {
        let (dtype, shape) = (to.dtype(), to.shape());
        let is_target = |node: &Hold| to.cell.peek().is_some_and(|target| Rc::ptr_eq(node, &target));
        let is_uniform = matches!(source, Operand::Scalar(_));
        let (node, elements) = match source {
            Operand::Scalar(scalar) => {
                let one = self.from_bytes(dtype, &[], scalar.cast(dtype).bytes())?.cell.node()?;
                (one, Some(Layout { shape: shape.into(), strides: smallvec![0; shape.len()], offset: 0 }))
            }
            Operand::Elements(node, layout) if node.dtype == dtype && !node.is_pending() && !is_target(&node) => {
                (node, layout.map(|layout| *layout))
            }
            source => (self.compute(Draft::cast(source, dtype, shape), device)?.into(), None),
        };
        let from = in_bytes(0, &elements.map_or_else(|| Layout::contiguous(shape, 1), Ok)?, dtype);
        let (claim, mut operands): (_, Operands) = (self.claim(&to.cell, device)?, smallvec![Operand::whole(node)]);
        let place = to.view.place(&claim.node.clone().into(), &mut operands);
        let plan = plan_copy(dtype.size(), shape, from.into(), place, to.view.repeats && !is_uniform);
        self.run_write(Plan::Copy(plan), operands, &[1], device)?;
        claim.node.keep_only(device);
        Ok(())
    }
}

fn whole(node: &Node) -> Layout {
    Layout { shape: smallvec![node.size], strides: smallvec![node.dtype.size() as isize], offset: 0 }
}

/// Whether to leave a cell's node to its other holders. The write accounts for `holds` of those. Changing it in place
/// means evaluating `readers`, and a copy would move `bytes`.
fn should_copy(node: &Node, holds: usize, readers: &[Rc<Node>], bytes: usize) -> bool {
    let moved = |reader: &Rc<Node>| reader.expression().map_or(0, |expression| expression.work() * node.dtype.size());
    let evaluating = readers.iter().map(moved).map(Time::moving).sum::<Time>()
        + Time::LAUNCH * readers.len().saturating_sub(FUSED_READERS) as f32;
    !node.uses.is_pinned() && (!node.uses.is_private(holds) || evaluating > Time::moving(bytes))
}

/// Layouts that cover all of a buffer of `total` bytes but a box of elements; `None` unless `inside` is such a box.
fn complement(inside: &Layout, size: usize, total: usize) -> Option<Vec<Layout>> {
    let (low, high) = extent(&inside.shape, &inside.strides, inside.offset);
    let inside = inside.merged();
    if inside.strides.last() != Some(&(size as isize)) || inside.offset != low {
        return None;
    }
    let mut parts = Vec::new();
    let mut add = |outer: &[usize], start: isize, end: isize| {
        let shape: Dims = outer.iter().copied().chain([(end - start) as usize / size]).collect();
        let strides = inside.strides[..outer.len()].iter().copied().chain([size as isize]).collect();
        parts.extend((end > start).then_some(Layout { shape, strides, offset: start }));
    };
    add(&[], 0, low);
    add(&[], high + size as isize, total as isize);
    let mut span = size as isize;
    for axis in (0..inside.rank()).rev() {
        let (mut gaps, stride) = (dims(&inside.shape[..=axis]), inside.strides[axis]);
        if stride < span {
            return None;
        }
        gaps[axis] -= 1;
        add(&gaps, low + span, low + stride);
        span += gaps[axis] as isize * stride;
    }
    Some(parts)
}
