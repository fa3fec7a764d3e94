//! Plans for fused maps and reductions: what is read in place, and what is staged through a contiguous buffer.

use smallvec::{SmallVec, smallvec};

use super::axes::{self, Operands};
use super::plan_copy;
use crate::plan::{Loop, MAX_LOOP_RANK, Order, Slot, Strided};
use crate::{Device, Dims, Plan, Program, Reduction, Scalar, StepKind, Value};

/// A step this long along the inner axis uses one element of every cache line or memory sector that it fetches.
const WASTEFUL_STRIDE: usize = 64;
/// Fewer such streams than this are followed well by caches.
const FEW_STREAMS: usize = 16;
/// An operand smaller than this stays in cache however it is read.
const CACHED_BYTES: usize = 32 << 10;
/// Along a shorter axis a map's tiles would be mostly empty. The staging copy joins such axes into one tile.
const SHORTEST_TILED: usize = 32;

/// The CPU sums a row of up to this many elements from first to last,
pub const SERIAL_ROW: usize = 31;
/// whether it goes along the row or across a line of at least this many.
const SERIAL_LINE: usize = 1024;

/// Staging a byte on the CPU costs about this many times what turning it in a tile does.
const STAGED_COST: usize = 2;

/// A loop as an expression states it. The fields mean what they do in a [`Loop`], but the axes are any number, in any
/// order. `Offset` steps need at most [`MAX_LOOP_RANK`] axes, or a contiguous input in a map.
#[derive(Clone, Debug)]
pub struct Nest {
    pub program: Program,
    pub shape: Dims,
    /// The set of reduced axes, if the program reduces.
    pub reduced: Option<u64>,
    /// If a reduction rounds, the [`Order::unit`] of the row-major array of this shape whose order it follows.
    pub ordered_unit: Option<usize>,
    /// As [`Order::unrolled`].
    pub unrolled: usize,
    pub inputs: Vec<Strided>,
    pub outputs: Vec<Strided>,
    pub scalars: Vec<Scalar>,
}

/// Plans to run in order.
#[derive(Debug, Default)]
pub struct Schedule {
    pub plans: SmallVec<[Plan; 1]>,
    /// The size in bytes of each staging buffer. Their slots follow the caller's.
    pub temporaries: Vec<usize>,
}

/// Plans a nest whose operands use the slots below `slots`.
pub fn plan_nest(mut nest: Nest, slots: Slot, device: Device) -> Schedule {
    let sizes = drop_unused_inputs(&mut nest);
    let Nest { program, shape, reduced, ordered_unit, unrolled, mut inputs, mut outputs, scalars } = nest;
    if let ([step], [Value(0)]) = (&program.steps[..], &program.stores[..])
        && matches!(step.kind, StepKind::Load(_))
    {
        let copy = plan_copy(step.dtype.size(), &shape, inputs.remove(0).into(), outputs.remove(0).into(), false);
        return Schedule { plans: smallvec![Plan::Copy(copy)], temporaries: Vec::new() };
    }
    let several_passes = reduced.is_some() && program.passes() > 1;
    let order = ordered_unit.zip(reduced).map(|(unit, axes)| Order { unit, line: line_of(&shape, axes), unrolled });
    let mut planner = Planner {
        plan: Loop { program, shape, reduced: 0, order, inputs, outputs, scalars },
        keeps_axes: order.is_some() && device == Device::Cpu,
        sizes,
        slots,
        schedule: Schedule::default(),
        scatters: Vec::new(),
    };
    if let Some(axes) = reduced.filter(|_| planner.keeps_axes) {
        planner.arrange_by_shape(axes);
        planner.cross_pairs(several_passes);
    } else if reduced.is_some() || planner.plan.shape.len() != 1 {
        planner.arrange(reduced, several_passes || order.is_some());
    }
    if planner.plan.shape.len() > MAX_LOOP_RANK || (several_passes && planner.plan.reduced > 1) {
        planner.stage_everything();
    } else if planner.plan.shape.len() > 1 {
        if device == Device::Cpu && !several_passes {
            planner.stage_scattered_rows();
        }
        if device == Device::Cpu && reduced.is_none() {
            planner.follow_inputs();
        }
        planner.stage_crosswise_inputs(several_passes, reduced.is_none());
    }
    let Planner { plan, mut schedule, scatters, .. } = planner;
    schedule.plans.push(Plan::Loop(plan));
    schedule.plans.extend(scatters);
    schedule
}

/// The [`Order::line`] of a row-major array.
fn line_of(shape: &[usize], reduced: u64) -> usize {
    let last = (0..shape.len()).rfind(|&axis| reduced >> axis & 1 == 1 && shape[axis] > 1);
    last.map_or(1, |last| shape[last + 1..].iter().product())
}

/// The axis along which an operand's memory runs, if a map reaches it best through tiles of that axis and the last.
pub fn tiled_axis(shape: &[usize], strides: &[isize]) -> Option<usize> {
    let last = shape.len() - 1;
    let axis = (0..last).filter(|&axis| strides[axis] != 0).min_by_key(|&axis| strides[axis].unsigned_abs())?;
    (is_crosswise(strides, last) && shape[axis].min(shape[last]) >= SHORTEST_TILED).then_some(axis)
}

/// Whether an operand's memory runs along another axis than `inner`, as a transposed view's does.
fn is_crosswise(strides: &[isize], inner: usize) -> bool {
    strides[inner].unsigned_abs() >= WASTEFUL_STRIDE
        && strides.iter().any(|stride| (1..WASTEFUL_STRIDE / 2).contains(&stride.unsigned_abs()))
}

/// Returns the element size of each input that remains, or 0 for one that the loop does not walk through.
fn drop_unused_inputs(nest: &mut Nest) -> SmallVec<[usize; 8]> {
    let mut sizes: SmallVec<[Option<usize>; 8]> = smallvec![None; nest.inputs.len()];
    for step in &nest.program.steps {
        match step.kind {
            StepKind::Load(input) => sizes[input as usize] = Some(step.dtype.size()),
            StepKind::Offset(input) | StepKind::Gather(input, _) => sizes[input as usize] = Some(0),
            _ => {}
        }
    }
    if sizes.contains(&None) {
        for step in &mut nest.program.steps {
            if let StepKind::Load(input) | StepKind::Offset(input) | StepKind::Gather(input, _) = &mut step.kind {
                *input = sizes[..*input as usize].iter().flatten().count() as u32;
            }
        }
        let mut used = sizes.iter();
        nest.inputs.retain(|_| used.next().is_some_and(Option::is_some));
    }
    sizes.into_iter().flatten().collect()
}

/// How many distinct elements an operand has.
fn footprint(shape: &[usize], strides: &[isize]) -> usize {
    shape.iter().zip(strides).filter(|(_, stride)| **stride != 0).map(|(len, _)| len).product()
}

struct Planner {
    plan: Loop,
    /// Whether the back end's order of additions follows the axes, so that strides must not decide which merge.
    keeps_axes: bool,
    sizes: SmallVec<[usize; 8]>,
    slots: Slot,
    schedule: Schedule,
    scatters: Vec<Plan>,
}

impl Planner {
    /// Drops axes of length 1, puts the reduced ones last, orders each group by stride and merges it.
    fn arrange(&mut self, reduced: Option<u64>, keep_order: bool) {
        let Loop { program, shape, reduced: inner_rank, inputs, outputs, .. } = &mut self.plan;
        let is_reduced = |axis: &usize| reduced.is_some_and(|set| set >> axis & 1 == 1);
        let (mut inner, mut outer): (Dims, Dims) =
            (0..shape.len()).filter(|&axis| shape[axis] != 1).partition(is_reduced);
        let mut operands: Operands = outputs.iter_mut().chain(inputs).map(|operand| &mut operand.strides).collect();
        if !keep_order && outer.len() + inner.len() > 1 {
            operands.sort_by_key(|strides| std::cmp::Reverse(footprint(shape, strides)));
            axes::sort(&mut outer, &operands);
            // A position counts through the reduced axes as they were given.
            if !program.reductions().any(|(reduction, _)| matches!(reduction, Reduction::Position { .. })) {
                axes::sort(&mut inner, &operands);
            }
        }
        if reduced.is_some() {
            *inner_rank = axes::merge(shape, &[&outer, &inner], &mut operands);
        } else {
            axes::merge(shape, &[&outer], &mut operands);
        }
    }

    /// Like `arrange`, but it merges axes only where there are too many, and then stages what does not allow that.
    fn arrange_by_shape(&mut self, reduced: u64) {
        let is_reduced = |axis: &usize| reduced >> axis & 1 == 1;
        let long: Dims = (0..self.plan.shape.len()).filter(|&axis| self.plan.shape[axis] != 1).collect();
        let (inner, outer): (Dims, Dims) = long.iter().copied().partition(is_reduced);
        let mut groups: SmallVec<[&[usize]; 8]> = outer.chunks(1).chain(inner.chunks(1)).collect();
        groups.extend(inner.is_empty().then_some(&[][..]));
        self.merge_groups(&groups);
        self.plan.reduced = groups.len() - outer.len();
        if groups.len() <= MAX_LOOP_RANK {
            return;
        }
        // Axes that were neighbours merge in an array that is stored.
        let runs = |reduced: bool| {
            let runs = long.chunk_by(|a, b| is_reduced(a) == is_reduced(b));
            runs.filter(move |run| is_reduced(&run[0]) == reduced).map(<[usize]>::len)
        };
        let lengths: Dims = runs(false).chain(runs(true)).chain(inner.is_empty().then_some(1)).collect();
        if lengths.len() <= MAX_LOOP_RANK {
            self.stage_groups(&lengths, lengths.len() - runs(false).count());
        } else {
            self.stage_everything();
            self.plan.order.iter_mut().filter(|it| it.line > 1).for_each(|order| order.line = self.plan.shape[0]);
        }
    }

    /// Goes across the rows of a table of pairs, such as the distances between two sets of points, if they are short
    /// sums. Neither operand then has to be repeated row by row, and each sum still goes from first to last.
    fn cross_pairs(&mut self, several_passes: bool) {
        let Loop { program, shape, inputs, outputs, .. } = &self.plan;
        let (kept @ [.., width], &[len]) = self.plan.split() else { return };
        let rows: usize = kept.iter().product();
        if len <= SERIAL_ROW
            && *width >= FEW_STREAMS
            && rows >= SERIAL_LINE
            && !several_passes
            && program.reductions().all(|(reduction, _)| reduction == Reduction::Sum)
            && inputs.iter().chain(outputs).all(|operand| footprint(shape, &operand.strides) <= rows)
        {
            self.plan.order.iter_mut().filter(|order| order.line == 1).for_each(|order| order.line = rows);
        }
    }

    fn merge_groups(&mut self, groups: &[&[usize]]) {
        let Loop { shape, inputs, outputs, .. } = &mut self.plan;
        let mut operands: Operands = outputs.iter_mut().chain(inputs).map(|operand| &mut operand.strides).collect();
        axes::merge(shape, groups, &mut operands);
    }

    fn merge_again(&mut self) {
        let (rank, reduced) = (self.plan.shape.len(), self.plan.reduced);
        self.arrange((reduced > 0).then(|| ((1 << reduced) - 1) << (rank - reduced)), true);
    }

    /// The axis along which memory runs for the operand with the most elements.
    fn inner_axis(&self) -> usize {
        let Loop { shape, reduced, order, inputs, outputs, .. } = &self.plan;
        if let Some(order) = order {
            return shape.len() - 1 - if order.line > 1 { *reduced } else { 0 };
        }
        let (last, last_kept) = (shape.len() - 1, shape.len() - 1 - reduced);
        let lead = outputs.iter().chain(inputs).rev().max_by_key(|operand| footprint(shape, &operand.strides));
        let step = |axis: usize| lead.map_or(0, |operand| operand.strides[axis].unsigned_abs());
        if step(last) == 0 || (1..step(last)).contains(&step(last_kept)) { last_kept } else { last }
    }

    /// Gathers once a broadcast input that would cost a cache line for each element every time it is read.
    fn stage_scattered_rows(&mut self) {
        let size: usize = self.plan.shape.iter().product();
        if size < CACHED_BYTES {
            return;
        }
        let inner = self.inner_axis();
        for input in 0..self.plan.inputs.len() {
            let strides = &self.plan.inputs[input].strides;
            if self.sizes[input] > 0
                && strides[inner].unsigned_abs() >= WASTEFUL_STRIDE
                && footprint(&self.plan.shape, strides) <= size / FEW_STREAMS
            {
                let moving: Dims<bool> = strides.iter().map(|&stride| stride != 0).collect();
                self.stage_input(input, &moving, inner);
            }
        }
    }

    /// Turns a map to run along its inputs' axis, and stages its outputs instead, if they are much the smaller.
    fn follow_inputs(&mut self) {
        let Loop { program, shape, inputs, .. } = &self.plan;
        let Some(axis) = inputs.iter().find_map(|input| tiled_axis(shape, &input.strides)) else { return };
        let staged_bytes = |inner: usize| -> usize {
            let crosswise = inputs.iter().zip(&self.sizes).filter(|(input, _)| is_crosswise(&input.strides, inner));
            crosswise.map(|(input, size)| footprint(shape, &input.strides) * size).sum()
        };
        let stored: usize = program.stores.iter().map(|&value| program.dtype(value).size()).sum();
        if STAGED_COST * stored * shape.iter().product::<usize>() + staged_bytes(axis) + CACHED_BYTES
            < staged_bytes(shape.len() - 1)
        {
            let moving: Dims<bool> = smallvec![true; shape.len()];
            (0..self.plan.outputs.len()).for_each(|output| self.stage_output(output, &moving, axis));
            self.arrange(None, false);
        }
    }

    /// A loop that `has_tiles` reads crosswise inputs in place, as long as they all run along one axis.
    fn stage_crosswise_inputs(&mut self, several_passes: bool, has_tiles: bool) {
        let inner = if several_passes { self.plan.shape.len() - 1 } else { self.inner_axis() };
        if self.plan.shape[inner] < FEW_STREAMS {
            return;
        }
        let (staged_before, mut tiled) = (self.schedule.plans.len(), None);
        for (input, size) in self.sizes.clone().into_iter().enumerate() {
            let strides = &self.plan.inputs[input].strides;
            if !is_crosswise(strides, inner) || footprint(&self.plan.shape, strides) * size < CACHED_BYTES {
                continue;
            }
            let axis = tiled_axis(&self.plan.shape, strides).filter(|_| has_tiles);
            if axis.is_none_or(|axis| *tiled.get_or_insert(axis) != axis) {
                let moving: Dims<bool> = strides.iter().map(|&stride| stride != 0).collect();
                self.stage_input(input, &moving, inner);
            }
        }
        if self.schedule.plans.len() > staged_before && !self.keeps_axes {
            self.merge_again();
        }
    }

    /// Leaves one kept axis and one reduced axis at most.
    fn stage_everything(&mut self) {
        let (kept, reduced) = (self.plan.shape.len() - self.plan.reduced, self.plan.reduced);
        let lengths: Dims = [kept, reduced].into_iter().filter(|&len| len > 0).collect();
        self.stage_groups(&lengths, reduced.min(1));
    }

    /// Merges groups of neighbouring axes with these `lengths`, of which the last `reduced` are reduced. An operand
    /// whose strides forbid that is made contiguous.
    fn stage_groups(&mut self, lengths: &[usize], reduced: usize) {
        let all: Dims = (0..self.plan.shape.len()).collect();
        let mut rest = &all[..];
        let groups: Dims<&[usize]> = lengths.iter().flat_map(|&len| rest.split_off(..len)).collect();
        let inner = if self.plan.order.is_some() { self.inner_axis() } else { all.len() - 1 };
        // An operand that stands still through a whole group need not be repeated along it.
        let moving = |operand: &Strided| -> Dims<bool> {
            let moves = |group: &[usize]| group.iter().any(|&axis| operand.strides[axis] != 0);
            groups.iter().flat_map(|group| std::iter::repeat_n(moves(group), group.len())).collect()
        };
        let merges = |plan: &Loop, operand: &Strided| {
            let follows = |axis: usize| operand.strides[axis - 1] == operand.strides[axis] * plan.shape[axis] as isize;
            groups.iter().all(|group| group[1..].iter().copied().all(follows))
        };
        for input in 0..self.plan.inputs.len() {
            if self.sizes[input] > 0 && !merges(&self.plan, &self.plan.inputs[input]) {
                self.stage_input(input, &moving(&self.plan.inputs[input]), inner);
            }
        }
        for output in 0..self.plan.outputs.len() {
            if !merges(&self.plan, &self.plan.outputs[output]) {
                self.stage_output(output, &moving(&self.plan.outputs[output]), inner);
            }
        }
        self.merge_groups(&groups);
        self.plan.reduced = reduced;
    }

    fn stage_input(&mut self, input: usize, moving: &[bool], inner: usize) {
        let size = self.sizes[input];
        let (shape, staged) = self.temporary(size, moving, inner);
        let view = std::mem::replace(&mut self.plan.inputs[input], staged.clone());
        self.schedule.plans.push(Plan::Copy(plan_copy(size, &shape, view.into(), staged.into(), false)));
    }

    fn stage_output(&mut self, output: usize, moving: &[bool], inner: usize) {
        let size = self.plan.program.dtype(self.plan.program.stores[output]).size();
        let (shape, staged) = self.temporary(size, moving, inner);
        let view = std::mem::replace(&mut self.plan.outputs[output], staged.clone());
        self.scatters.push(Plan::Copy(plan_copy(size, &shape, staged.into(), view.into(), false)));
    }

    /// A new buffer that spans the `moving` axes, with memory running along `inner`; and the shape that it has.
    fn temporary(&mut self, size: usize, moving: &[bool], inner: usize) -> (Dims, Strided) {
        let rank = moving.len();
        let shape: Dims = (0..rank).map(|axis| if moving[axis] { self.plan.shape[axis] } else { 1 }).collect();
        let mut strides: Dims<isize> = smallvec![0; rank];
        let mut bytes = size;
        for axis in (0..=inner).rev().chain((inner + 1..rank).rev()).filter(|&axis| moving[axis]) {
            strides[axis] = bytes as isize;
            bytes *= shape[axis];
        }
        self.schedule.temporaries.push(bytes);
        (shape, Strided { slot: self.slots + self.schedule.temporaries.len() - 1, offset: 0, strides })
    }
}
