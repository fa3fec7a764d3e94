//! Running kernels until a pending node is stored.

use std::rc::Rc;

use gpuarr_core::ndloop::{plan_copy, plan_nest};
use gpuarr_core::{Buffer, Device, Layout, Plan, Result, dims};
use smallvec::{SmallVec, smallvec};

use crate::engine::{Engine, Fusion};
use crate::ir::node::{Expression, Node, Recipe};
use crate::ir::view::{View, strided};
use crate::placement::Work;
use crate::schedule::kernel::{Goal, Kernel};
use crate::schedule::lower::Frame;

/// Reductions of one input share a pass if they were recorded within this much cost of each other. Older ones are
/// probably dead, or left over from another turn of a loop.
const SIBLING_WINDOW: u64 = 48;
const MOST_SIBLINGS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Keep,
    /// The expression has grown too large.
    Cut,
    /// The host will read the few results at once, and then drop them.
    Read,
}

/// What it takes to evaluate a node.
pub enum Task {
    Loop(Device, Box<Kernel>),
    /// The plan's last slot is the result, and the others are these nodes.
    Gather(Device, Box<Plan>, Vec<Rc<Node>>),
}

impl Task {
    pub fn prerequisites(&self) -> Vec<Rc<Node>> {
        match self {
            Task::Loop(_, kernel) => kernel.prerequisites.clone(),
            Task::Gather(_, _, nodes) => nodes.iter().filter(|node| node.is_pending()).cloned().collect(),
        }
    }
}

impl Engine {
    #[inline]
    pub(crate) fn evaluate_node(&mut self, node: &Rc<Node>) -> Result<()> {
        if node.is_pending() { self.evaluate_for(node, &[], Purpose::Keep) } else { Ok(()) }
    }

    /// Evaluates a node that work on `device` needs.
    pub(crate) fn evaluate_near(&mut self, node: &Rc<Node>, device: Device) -> Result<()> {
        node.prefer(device);
        self.evaluate_node(node)
    }

    /// Evaluates a node, and in the same loop `companions`: reductions of the same shape over the same axes.
    pub(crate) fn evaluate_for(&mut self, node: &Rc<Node>, companions: &[&Rc<Node>], purpose: Purpose) -> Result<()> {
        let mut first: Vec<Rc<Node>> = Vec::new();
        while node.is_pending() {
            let (next, companions, purpose) = match first.last() {
                Some(prerequisite) => (prerequisite, &[][..], Purpose::Keep),
                None => (node, companions, purpose),
            };
            if !next.is_pending() {
                first.pop();
                continue;
            } else if let Some(buffer) = self.evaluate_small(next) {
                self.settle(next, buffer);
                continue;
            } else if let Some(gather) = pending_gather(next) {
                first.push(gather);
                continue;
            }
            let device = self.device_for(next)?;
            let task = self.task(next, companions, device, purpose)?;
            let prerequisites = task.prerequisites();
            if prerequisites.is_empty() {
                self.perform(next, task, companions.len() + 1, purpose)?;
            }
            first.extend(prerequisites.into_iter().rev().inspect(|prerequisite| prerequisite.prefer(device)));
        }
        Ok(())
    }

    /// A generator is placed only now that it is needed by itself.
    fn device_for(&mut self, node: &Node) -> Result<Device> {
        let (device, cost) = node.expression().map(|it| (it.device, it.weight.own)).expect("the node is pending");
        match device {
            Some(device) => Ok(self.placement.actual(device)),
            None => Ok(self.place(Work::of(node.size, node.dtype, cost), std::iter::empty())?.device),
        }
    }

    pub(crate) fn task(
        &mut self,
        node: &Rc<Node>,
        companions: &[&Rc<Node>],
        device: Device,
        purpose: Purpose,
    ) -> Result<Task> {
        let longest_row = if self.fusion == Fusion::Off { 0 } else { self.backend(device)?.longest_row() };
        let expression = node.expression().expect("the node is pending");
        let mut siblings = SmallVec::new();
        let reduced = match &expression.recipe {
            Recipe::Gather(view) => return gather_task(device, &expression, view),
            Recipe::Reduce(reducer) => {
                siblings = pending_siblings(node, &expression);
                Some(reducer.axes)
            }
            _ => None,
        };
        let mut roots: SmallVec<[&Rc<Node>; 4]> = smallvec![node];
        roots.extend(companions.iter().copied().chain(&siblings));
        let frame = Frame { shape: dims(&expression.shape), reduced, device, longest_row };
        Ok(Task::Loop(
            device,
            Box::new(Kernel::build(frame, &Goal::Store { roots: &roots, cut: purpose == Purpose::Cut })),
        ))
    }

    fn perform(&mut self, node: &Rc<Node>, task: Task, asked_for: usize, purpose: Purpose) -> Result<()> {
        match task {
            Task::Loop(device, kernel) => {
                self.run_kernel(device, *kernel, if purpose == Purpose::Read { asked_for } else { 0 }, false)
            }
            Task::Gather(device, plan, nodes) => {
                let fresh = [self.allocate(device, node.bytes())?];
                self.launch(device, &[*plan], nodes.iter(), &fresh, false)?;
                let [buffer] = fresh;
                self.settle(node, buffer);
                Ok(())
            }
        }
    }

    /// Runs a kernel that has no prerequisites left. The host will read the first `for_host` results at once.
    pub(crate) fn run_kernel(
        &mut self,
        device: Device,
        mut kernel: Kernel,
        for_host: usize,
        writes: bool,
    ) -> Result<()> {
        let donors = kernel.donors();
        let mut fresh: SmallVec<[Buffer; 4]> = SmallVec::new();
        for (index, (&position, donor)) in kernel.results.iter().zip(&donors).enumerate() {
            kernel.nest.outputs[index].slot = donor.unwrap_or(kernel.sources.len() + fresh.len());
            let bytes = kernel.visits.node(position).bytes();
            match donor {
                Some(_) => {}
                None if index < for_host => fresh.push(self.backend(device)?.allocate_result(bytes)?),
                None => fresh.push(self.allocate(device, bytes)?),
            }
        }
        let Kernel { nest, visits, sources, results, fused, .. } = kernel;
        let schedule = plan_nest(nest, sources.len() + fresh.len(), device);
        for &bytes in &schedule.temporaries {
            fresh.push(self.allocate(device, bytes)?);
        }
        let nodes = sources.iter().map(|&position| visits.node(position));
        self.launch(device, &schedule.plans, nodes, &fresh, writes || donors.iter().any(Option::is_some))?;

        for node in fused.iter().map(|&position| visits.node(position)) {
            node.computed.set(node.computed.get().saturating_add(1));
        }
        let mut fresh = fresh.into_iter();
        for (&position, donor) in results.iter().zip(donors) {
            let buffer = match donor {
                Some(slot) => visits.node(sources[slot]).stored_mut().take(device),
                None => fresh.next(),
            };
            self.settle(visits.node(position), buffer.expect("every result has a buffer"));
        }
        Ok(())
    }

    pub(crate) fn settle(&mut self, node: &Rc<Node>, buffer: Buffer) {
        node.store(buffer);
        self.watch_input(node);
        self.watch_residence(node);
    }
}

/// An operand that no loop can compute, and so is known to come first without building one.
fn pending_gather(node: &Node) -> Option<Rc<Node>> {
    let is_gather = |node: &&Rc<Node>| node.expression().is_some_and(|it| matches!(it.recipe, Recipe::Gather(_)));
    node.expression()?.nodes().find(is_gather).cloned()
}

fn gather_task(device: Device, expression: &Expression, view: &View) -> Result<Task> {
    let (size, mut nodes) = (view.dtype.size(), Vec::new());
    let from = view.place(expression.nodes().next().expect("a gather has a source"), &mut nodes);
    let to = strided(nodes.len(), &Layout::contiguous(&expression.shape, size)?);
    Ok(Task::Gather(device, Box::new(Plan::Copy(plan_copy(size, &expression.shape, from, to.into(), false))), nodes))
}

/// Other pending reductions of the same elements over the same axes, one of each kind.
fn pending_siblings(node: &Rc<Node>, expression: &Expression) -> SmallVec<[Rc<Node>; 2]> {
    let reducer_of = |expression: &Expression| match expression.recipe {
        Recipe::Reduce(reducer) if expression.operands.len() == 1 => Some(reducer),
        _ => None,
    };
    let mut siblings = SmallVec::new();
    let (Some(own), Some(input)) = (reducer_of(expression), expression.nodes().next()) else { return siblings };
    let mut kinds: SmallVec<[_; 4]> = smallvec![own];
    for reader in input.readers.borrow().newest(2 * MOST_SIBLINGS).filter(|reader| !Rc::ptr_eq(reader, node)) {
        let kind = reader.expression().and_then(|other| {
            let is_alike = other.shape == expression.shape
                && other.device == expression.device
                && other.operands[0].is_same(&expression.operands[0])
                && other.weight.born.abs_diff(expression.weight.born) <= SIBLING_WINDOW;
            reducer_of(&other).filter(|kind| is_alike && kind.axes == own.axes && !kinds.contains(kind))
        });
        if let Some(kind) = kind.filter(|_| siblings.len() < MOST_SIBLINGS) {
            kinds.push(kind);
            siblings.push(reader);
        }
    }
    siblings
}
