//! One fused loop, with the choice of what it stores and which buffers it reuses.

use std::rc::Rc;

use gpuarr_core::ndloop::Nest;
use gpuarr_core::program::Level;
use gpuarr_core::{Builder, DType, Layout, StepKind, Value};
use smallvec::{SmallVec, smallvec};

use crate::ir::lists::Visits;
use crate::ir::node::{Node, Operand};
use crate::ir::view::strided;
use crate::schedule::lower::{Frame, Lowering, Visit};

/// Beyond the values that were asked for, a kernel stores at most this many that are wanted,
const MOST_WANTED: usize = 6;
/// and this many that merely look likely to be used again.
const MOST_LIKELY: usize = 4;
/// Hard limits for what the bounds on expressions let slip: CUDA allows a kernel 4 KB of parameters.
const MOST_INPUTS: usize = 22;
const MOST_SCALAR_BYTES: usize = 1600;
/// Smaller buffers are not worth the search for one to reuse.
const REUSE_BYTES: usize = 64 << 10;

pub enum Goal<'a> {
    /// Store these pending nodes, whose expressions have the loop's shape. With `cut`, the expression is being stored
    /// because it grew too large, so its newest shared values are probably the variables of a loop.
    Store { roots: &'a [&'a Rc<Node>], cut: bool },
    /// Write `source` into part of a stored node. The layout is in bytes.
    Write { source: &'a Operand, target: &'a Rc<Node>, layout: &'a Layout },
}

pub struct Kernel {
    /// Its slots are the buffers of `sources`, then one for each of `results`. The outputs are the `results` in order,
    /// then the target of a write.
    pub nest: Nest,
    pub visits: Visits<Visit>,
    /// Positions in `visits`.
    pub sources: SmallVec<[usize; 8]>,
    pub results: SmallVec<[usize; 4]>,
    pub fused: Vec<usize>,
    /// If there are any, evaluate them and build the kernel again.
    pub prerequisites: Vec<Rc<Node>>,
}

impl Kernel {
    pub fn build(frame: Frame, goal: &Goal) -> Kernel {
        let nodes = goal.cost() as usize + 8;
        let (builder, reduced) = (Builder::with_capacity(nodes), frame.reduced);
        let mut lowering = Lowering::new(&builder, frame, nodes);
        let mut results: SmallVec<[usize; 4]> = SmallVec::new();
        let mut written = None;
        match *goal {
            Goal::Store { roots, .. } => results.extend(roots.iter().map(|root| lowering.root(root))),
            Goal::Write { source, target, layout } => {
                written =
                    Some((lowering.source(source).cast(target.dtype).value(), strided(lowering.slot(target), layout)));
            }
        }
        add_extra_results(&lowering, &mut results, matches!(goal, Goal::Store { cut: true, .. }));

        let mut nest = lowering.take_nest();
        let mut stores: Vec<Value> = Vec::with_capacity(results.len() + 1);
        for (index, &position) in results.iter().enumerate() {
            let (visit, dtype) = (&lowering.visits[position], lowering.visits.node(position).dtype);
            stores.push(visit.row_value.or(visit.in_order).expect("a result is computed whole"));
            nest.outputs.push(lowering.output(lowering.sources.len() + index, dtype, visit.row_value.is_some()));
        }
        if let Some((value, output)) = written {
            stores.push(value);
            nest.outputs.push(output);
        }
        let Lowering { frame, has_row_values, visits, sources, fused, prerequisites, .. } = lowering;
        nest.program = builder.finish(stores);
        let mut kernel = Kernel { nest, visits, sources, results, fused, prerequisites };
        if has_row_values && kernel.misuses_row_values() {
            return Kernel::build(Frame { longest_row: 0, reduced, ..frame }, goal);
        }
        if kernel.prerequisites.is_empty() && kernel.has_too_many_parameters() {
            kernel.prerequisites = goal.pending_operands();
        }
        kernel
    }

    pub fn nodes<'a>(&'a self, positions: &'a [usize]) -> impl Iterator<Item = &'a Rc<Node>> + Clone {
        positions.iter().map(|&position| self.visits.node(position))
    }

    /// Whether a value that is the same all along a row is stored or reduced as if it were one per element.
    fn misuses_row_values(&self) -> bool {
        let program = &self.nest.program;
        let stages = program.stages();
        let is_row = |value: Value| stages[value.index()].level == Level::Row;
        let mut stored = program.stores.iter().zip(&self.results);
        program.steps.iter().any(|step| matches!(step.kind, StepKind::Reduce(_, value) if is_row(value)))
            || stored.any(|(&value, &position)| is_row(value) && self.visits[position].row_value.is_none())
            || program.reductions().next().is_none()
    }

    fn has_too_many_parameters(&self) -> bool {
        let scalar_bytes: usize = self.nest.scalars.iter().map(|scalar| scalar.dtype().size().max(4)).sum();
        self.nest.inputs.len() > MOST_INPUTS || scalar_bytes > MOST_SCALAR_BYTES
    }

    /// For each result, a source whose buffer it can overwrite: one that is read in order, and that nothing will hold
    /// once the results are stored.
    pub fn donors(&self) -> SmallVec<[Option<usize>; 4]> {
        let mut donors = smallvec![None; self.results.len()];
        let is_candidate = |node: &Rc<Node>| node.cells.get() == 0 && node.bytes() >= REUSE_BYTES;
        if self.nest.reduced.is_some() || !self.nodes(&self.sources).any(is_candidate) {
            return donors;
        }
        // The visit itself holds one reference.
        let mut released: SmallVec<[usize; 32]> = smallvec![1; self.visits.len()];
        let is_doomed =
            |position: usize, released: &[usize]| released[position] == Rc::strong_count(self.visits.node(position));
        for &position in self.fused.iter().rev() {
            if self.results.contains(&position) || is_doomed(position, &released) {
                let expression = self.visits.node(position).expression().expect("a fused node is pending");
                expression.nodes().filter_map(|operand| self.visits.position(operand)).for_each(|at| released[at] += 1);
            }
        }
        let size_of =
            |position: usize| (self.visits.node(position).size, DType::size(self.visits.node(position).dtype));
        for (slot, &source) in self.sources.iter().enumerate() {
            if self.visits[source].is_only_in_order() && is_doomed(source, &released) {
                let fits = |index: &usize| donors[*index].is_none() && size_of(self.results[*index]) == size_of(source);
                if let Some(index) = (0..self.results.len()).find(fits) {
                    donors[index] = Some(slot);
                }
            }
        }
        donors
    }
}

impl Goal<'_> {
    /// At least the number of pending nodes, as a rule.
    fn cost(&self) -> u32 {
        let node = match self {
            Goal::Store { roots, .. } => roots.first().copied(),
            Goal::Write { source, .. } => source.node(),
        };
        node.and_then(|node| node.expression()).map_or(0, |expression| expression.weight.cost)
    }

    fn pending_operands(&self) -> Vec<Rc<Node>> {
        let mut nodes: Vec<Rc<Node>> = Vec::new();
        match self {
            Goal::Store { roots, .. } => {
                roots.iter().flat_map(|root| root.expression()).for_each(|root| nodes.extend(root.nodes().cloned()));
            }
            Goal::Write { source, .. } => nodes.extend(source.node().cloned()),
        }
        nodes.retain(|node| node.is_pending());
        nodes
    }
}

/// Adds to `results` the values that the loop computes anyway and that are worth keeping.
fn add_extra_results(lowering: &Lowering, results: &mut SmallVec<[usize; 4]>, cut: bool) {
    let (mut wanted, mut likely, mut unlimited) = (MOST_WANTED, MOST_LIKELY, usize::MAX);
    // Readers come after their operands, so this meets the newest values first.
    for &position in lowering.fused.iter().rev() {
        let (visit, node) = (&lowering.visits[position], lowering.visits.node(position));
        if !(cut || visit.is_reused || node.wanted.get() || visit.row_value.is_some()) {
            continue;
        }
        let is_generated = || node.expression().is_some_and(|expression| expression.nodes().next().is_none());
        let is_shared = || node.readers.borrow().newest(2).count() == 2;
        let quota = match () {
            _ if results.contains(&position) => continue,
            // A reduction is stored once computed: another loop might add it up in another order.
            _ if visit.row_value.is_some() => &mut unlimited,
            _ if visit.in_order.is_none() || node.size != lowering.work => continue,
            _ if node.wanted.get() && !is_generated() => &mut wanted,
            _ if visit.is_reused || (cut && is_shared() && !is_generated()) => &mut likely,
            _ => continue,
        };
        if *quota > 0 {
            *quota -= 1;
            results.push(position);
        }
    }
}
