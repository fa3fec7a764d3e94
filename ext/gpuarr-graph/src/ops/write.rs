//! Writes. Each acts as if its source had been read first, and leaves every earlier result with the value it had.
//!
//! A write to a whole cell gives it a new node. A write to part of one either evaluates the node's pending readers and
//! changes it in place, or leaves it to them and changes a copy: whichever moves fewer bytes.

use std::rc::Rc;

use gpuarr_core::layout::extent;
use gpuarr_core::ndloop::plan_copy;
use gpuarr_core::overlap::overlaps;
use gpuarr_core::{Device, Dims, Layout, Plan, Result, Scalar, StepKind, dims};
use smallvec::smallvec;

use crate::engine::Engine;
use crate::ir::array::{Array, Cell};
use crate::ir::node::{Node, Operand};
use crate::ir::view::{in_bytes, rescaled, strided};
use crate::ops::elementwise::Arg;
use crate::ops::record::Draft;
use crate::placement::{Mode, Work};
use crate::schedule::kernel::{Goal, Kernel};
use crate::schedule::lower::Frame;

/// A launch takes about as long as moving this many bytes.
const LAUNCH_BYTES: usize = 256 << 10;
/// This many readers are likely to be the temporaries of the write's own source, and to share its launch.
const FUSED_READERS: usize = 4;

impl Engine {
    /// Casts `source`, broadcasts it and writes it to the elements of `to`. Where `to` repeats one, the last write wins.
    pub fn store(&mut self, to: &Array, source: Arg) -> Result<()> {
        if self.store_small(to, source).is_some() {
            return Ok(());
        }
        let source = self.operand("store", source.prepared(to.dtype()), to.shape())?;
        self.store_operand(to, source)
    }

    /// [`store`](Engine::store) of a temporary that is never read again. If it is pending and reads `to`, as the result
    /// of an in-place op does, it then needs no buffer of its own.
    pub fn store_temporary(&mut self, to: &Array, source: &Array) -> Result<()> {
        if !source.is_pending() || Rc::strong_count(&source.cell) > 1 || to.is_whole() {
            return self.store(to, source.into());
        }
        let operand = self.operand("store", Arg::from(source).prepared(to.dtype()), to.shape())?;
        let node = source.cell.node()?;
        source.cell.bind(None);
        self.store_operand(to, operand).inspect_err(|_| source.cell.bind(Some(node)))
    }

    fn store_operand(&mut self, to: &Array, source: Operand) -> Result<()> {
        if to.is_whole() && !to.is_pinned() {
            let node = self.node_of(source, to.dtype(), to.shape())?;
            let is_overwrite = to.cell.peek().inspect(|old| old.wanted.set(false)).is_some();
            to.cell.bind(Some(node.clone()));
            node.wanted.set(is_overwrite);
            return Ok(());
        } else if to.size() == 0 {
            return Ok(());
        }
        let device = self.write_device(to, to.size(), source.node())?;
        if to.is_typed() && !to.view.repeats {
            self.write_part(to, source, device)
        } else {
            self.scatter(to, source, device)
        }
    }

    /// Where to write `count` elements. A small write never transfers the array.
    pub(crate) fn write_device(&mut self, to: &Array, count: usize, source: Option<&Rc<Node>>) -> Result<Device> {
        if to.is_pinned() {
            return Ok(Device::Cpu);
        } else if let Mode::Only(device) = self.mode() {
            return Ok(device);
        }
        let only_home = |node: &Rc<Node>| match [Device::Cpu, Device::Cuda].map(|device| node.is_on(device)) {
            [true, true] => None,
            [on_host, _] => Some(if on_host { Device::Cpu } else { Device::Cuda }),
        };
        let target = to.cell.node().ok();
        let (bytes, total) = (count * to.dtype().size(), to.cell.size * to.cell.dtype.size());
        let home = target.as_ref().and_then(|node| node.home());
        let device = match (source.and_then(only_home), home, target.as_ref().and_then(only_home)) {
            (Some(device), ..) if 2 * bytes >= total => device,
            (_, Some(device), _) | (Some(_), _, Some(device)) | (Some(device), ..) => device,
            (None, ..) => {
                let is_stored = target.as_ref().is_some_and(|node| !node.is_pending());
                let work = Work::of(if is_stored { count } else { to.cell.size }, to.dtype(), 1);
                self.place(work, target.iter())?.device
            }
        };
        Ok(self.placement.actual(device))
    }

    /// The cell's node, stored. A cell that was never filled becomes zeros.
    fn stored_node(&mut self, cell: &Cell, device: Device) -> Result<Rc<Node>> {
        if cell.peek().is_none() {
            let zero = Operand::Scalar(Scalar::integer(cell.dtype, 0));
            cell.bind(Some(self.compute(Draft::cast(zero, cell.dtype, &[cell.size]), device)?));
        }
        let node = cell.node()?;
        self.evaluate_near(&node, device)?;
        Ok(node)
    }

    /// Makes the cell the only holder of a stored node with the same values, and returns it.
    pub(crate) fn claim(&mut self, cell: &Cell, device: Device) -> Result<Rc<Node>> {
        let node = self.stored_node(cell, device)?;
        let readers = node.readers.borrow_mut().survivors(Node::is_pending);
        if should_copy(&node, 1, &readers, node.bytes(), None) {
            let copy = self.copy_parts(&node, &[whole(&node)], device)?;
            cell.bind(Some(copy.clone()));
            return Ok(copy);
        }
        want(&readers);
        readers.iter().try_for_each(|reader| self.evaluate_node(reader))?;
        Ok(node)
    }

    /// A new node of the same size, in which only `parts` have been filled in.
    fn copy_parts(&mut self, node: &Rc<Node>, parts: &[Layout], device: Device) -> Result<Rc<Node>> {
        let copy = |part: &Layout| {
            Plan::Copy(plan_copy(
                node.dtype.size(),
                &part.shape,
                strided(0, part).into(),
                strided(1, part).into(),
                false,
            ))
        };
        let fresh = [self.allocate(device, node.bytes())?];
        self.launch(device, &parts.iter().map(copy).collect::<Vec<_>>(), std::iter::once(node), &fresh, false)?;
        let [buffer] = fresh;
        let copy = Node::holding(node.dtype, node.size, buffer);
        copy.rent.set(node.rent.get());
        self.watch_residence(&copy);
        Ok(copy)
    }

    /// Computes the source straight into a strided view.
    fn write_part(&mut self, to: &Array, mut source: Operand, device: Device) -> Result<()> {
        let (layout, size) = (&to.view.layout, to.dtype().size());
        let old = self.stored_node(&to.cell, device)?;
        let mut holders = 1;
        if let Operand::Elements(node, view) = &source
            && Rc::ptr_eq(node, &old)
        {
            holders += 1;
            if view.as_ref().is_some_and(|view| is_same(&rescaled(view, |at| at * size as isize), layout)) {
                return Ok(());
            }
        }
        let is_large = 2 * to.size() >= old.size && old.bytes() > 2 * LAUNCH_BYTES;
        let rest = is_large.then(|| complement(layout, size, old.bytes())).flatten();
        let kept_bytes = old.bytes() - if rest.is_some() { to.size() * size } else { 0 };
        // Nothing but this write can reach such a source, so it need not be kept from what the write changes.
        let spent =
            source.node().filter(|node| node.cells.get() == 0 && node.readers.borrow().is_empty()).map(Rc::as_ptr);
        let mut readers = old.readers.borrow_mut().survivors(Node::is_pending);
        let is_copy = should_copy(&old, holders, &readers, kept_bytes, spent);
        let target = if is_copy {
            readers.clear();
            self.copy_parts(&old, &rest.unwrap_or_else(|| vec![whole(&old)]), device)?
        } else {
            old
        };

        let frame = || Frame { shape: dims(&layout.shape), reduced: None, device, longest_row: 0 };
        loop {
            readers.retain(|reader| Some(Rc::as_ptr(reader)) != spent);
            want(&readers);
            source.node().filter(|node| Some(Rc::as_ptr(node)) == spent).inspect(|node| node.wanted.set(false));
            let mut kernel = Kernel::build(frame(), &Goal::Write { source: &source, target: &target, layout });
            readers.retain(|reader| !kernel.nodes(&kernel.results).any(|result| Rc::ptr_eq(result, reader)));
            readers.extend(kernel.prerequisites.drain(..));
            if !readers.is_empty() {
                drop(kernel);
                readers.iter().try_for_each(|first| self.evaluate_near(first, device))?;
            } else if reads_what_it_writes(&kernel, layout, size) {
                drop(kernel);
                source = Operand::Elements(self.compute(Draft::cast(source, to.dtype(), to.shape()), device)?, None);
            } else {
                self.run_kernel(device, kernel, 0, !is_copy)?;
                break;
            }
            readers = target.readers.borrow_mut().survivors(Node::is_pending);
        }
        target.keep_only(device);
        if is_copy {
            to.cell.bind(Some(target));
        }
        Ok(())
    }

    /// Writes through the staging copy, which serves any view.
    fn scatter(&mut self, to: &Array, source: Operand, device: Device) -> Result<()> {
        let (dtype, shape) = (to.dtype(), to.shape());
        let is_target = |node: &Rc<Node>| to.cell.peek().is_some_and(|target| Rc::ptr_eq(node, &target));
        let is_uniform = matches!(source, Operand::Scalar(_));
        let (node, elements) = match source {
            Operand::Scalar(scalar) => {
                let one = self.from_bytes(dtype, &[], scalar.cast(dtype).bytes())?.cell.node()?;
                (one, Some(Layout { shape: shape.into(), strides: smallvec![0; shape.len()], offset: 0 }))
            }
            Operand::Elements(node, layout) if node.dtype == dtype && !node.is_pending() && !is_target(&node) => {
                (node, layout.map(|layout| *layout))
            }
            source => (self.compute(Draft::cast(source, dtype, shape), device)?, None),
        };
        let elements = elements.map_or_else(|| Layout::contiguous(shape, 1), Ok)?;
        let from = in_bytes(0, &elements, dtype);
        let (target, mut nodes) = (self.claim(&to.cell, device)?, vec![node]);
        let place = to.view.place(&target, &mut nodes);
        let plan = plan_copy(dtype.size(), shape, from.into(), place, to.view.repeats && !is_uniform);
        self.launch(device, &[Plan::Copy(plan)], nodes.iter(), &[], true)?;
        target.keep_only(device);
        Ok(())
    }
}

fn whole(node: &Node) -> Layout {
    Layout { shape: smallvec![node.size], strides: smallvec![node.dtype.size() as isize], offset: 0 }
}

/// Marks pending nodes, so that a kernel that passes through one stores it.
fn want(nodes: &[Rc<Node>]) {
    nodes.iter().for_each(|node| node.wanted.set(true));
}

/// Whether to leave a cell's node to its other holders. The caller has `holders` references to it, and a copy would
/// move `bytes`. Of its pending `readers`, the one that is `spent` costs nothing.
fn should_copy(
    node: &Rc<Node>,
    holders: usize,
    readers: &[Rc<Node>],
    bytes: usize,
    spent: Option<*const Node>,
) -> bool {
    let moved = |reader: &Rc<Node>| reader.expression().map_or(0, |expression| expression.work() * node.dtype.size());
    let evaluating = readers.iter().filter(|reader| Some(Rc::as_ptr(reader)) != spent).map(moved).sum::<usize>()
        + readers.len().saturating_sub(FUSED_READERS) * LAUNCH_BYTES;
    !node.is_pinned() && (Rc::strong_count(node) > 1 + holders + readers.len() || evaluating > bytes)
}

/// Whether two layouts of one shape reach the same elements in the same order.
fn is_same(first: &Layout, second: &Layout) -> bool {
    first.offset == second.offset
        && (0..first.rank()).all(|axis| first.shape[axis] == 1 || first.strides[axis] == second.strides[axis])
}

/// Whether a turn of the loop might load an element that another turn stores.
fn reads_what_it_writes(kernel: &Kernel, written: &Layout, size: usize) -> bool {
    let slot = kernel.nest.outputs.last().expect("a write has an output").slot;
    let loaded = kernel.nest.program.steps.iter().filter_map(|step| match step.kind {
        StepKind::Load(input) => Some(&kernel.nest.inputs[input as usize]),
        _ => None,
    });
    loaded.filter(|input| input.slot == slot).any(|input| {
        let read = Layout { shape: dims(&written.shape), strides: dims(&input.strides), offset: input.offset };
        !is_same(&read, written) && overlaps(&read, written, size) != Some(false)
    })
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
