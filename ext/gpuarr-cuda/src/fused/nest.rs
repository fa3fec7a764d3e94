//! A loop as the choice of its kernel needs to see it: axes, operands and the weight of its program.

use gpuarr_core::buffer::ALIGNMENT;
use gpuarr_core::ndloop::tiled_axis;
use gpuarr_core::plan::{Loop, MAX_LOOP_RANK, Order, Strided};
use gpuarr_core::program::Level;
use gpuarr_core::{DType, Reduction, Step, StepKind};

use super::grouping::Rows;

/// A reduction of everything gets a kept axis of length 1.
const MOST_AXES: usize = MAX_LOOP_RANK + 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Load,
    Offset,
    Table,
    Store,
    RowStore,
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub role: Role,
    /// Its position among the plan's inputs or outputs.
    pub number: usize,
    pub dtype: DType,
    pub slot: usize,
    pub offset: isize,
    pub strides: [isize; MOST_AXES],
}

pub struct Nest {
    lengths: [usize; MOST_AXES],
    pub rank: usize,
    pub kept: usize,
    pub order: Option<Order>,
    /// Which these are, and their order, follows from the program alone.
    pub operands: Vec<Operand>,
    /// Of one element, in the units of [`Op::cost`](gpuarr_core::Op::cost).
    pub cost: usize,
    pub reductions: usize,
    /// The steps that gather, and the bytes that they load for each element.
    pub gathers: usize,
    pub gathered_bytes: usize,
    /// About how many registers the tallies of one row take.
    pub tally_registers: usize,
    pub has_several_passes: bool,
}

impl Operand {
    /// Whether the loop reaches memory through it at every element.
    pub fn is_streamed(&self) -> bool {
        matches!(self.role, Role::Load | Role::Store)
    }

    /// Whether its elements lie closer together along `cross` than along `axis`.
    pub fn is_crosswise(&self, cross: usize, axis: usize) -> bool {
        self.is_streamed() && (1..self.strides[axis].unsigned_abs()).contains(&self.strides[cross].unsigned_abs())
    }

    /// Whether each `width` elements along `axis` can be moved together.
    pub fn is_packed(&self, axis: usize, width: usize) -> bool {
        let bytes = (self.dtype.size() * width) as isize;
        self.strides[axis] == self.dtype.size() as isize
            && self.offset & (bytes.min(ALIGNMENT as isize) - 1) == 0
            && self.strides.iter().enumerate().all(|(other, stride)| other == axis || stride & (bytes - 1) == 0)
    }
}

impl Nest {
    pub fn new(plan: &Loop) -> Nest {
        let added = usize::from(plan.reduced == plan.shape.len());
        let rank = plan.shape.len() + added;
        let lengths = padded(&plan.shape, added, 1);
        let operand = |role, number, dtype, strided: &Strided| {
            let strides = padded(&strided.strides, added, 0);
            Operand { role, number, dtype, slot: strided.slot, offset: strided.offset, strides }
        };

        let mut operands = Vec::with_capacity(plan.inputs.len() + plan.outputs.len());
        let (mut reductions, mut tally_registers) = (0, 0);
        for step in &plan.program.steps {
            if let StepKind::Reduce(reduction, value) = step.kind {
                reductions += 1;
                tally_registers += registers(reduction) * plan.program.dtype(value).size().div_ceil(4);
            }
            if let Some((role, number)) = input_of(step.kind)
                && find(&operands, role, number, step.dtype).is_none()
            {
                operands.push(operand(role, number, step.dtype, &plan.inputs[number]));
            }
        }
        let stages = if reductions > 0 { plan.program.stages() } else { Vec::new() };
        let is_per_row = |index: usize| stages.get(index).is_some_and(|stage| stage.level == Level::Row);
        for (number, (&value, output)) in plan.program.stores.iter().zip(&plan.outputs).enumerate() {
            let role = if is_per_row(value.index()) { Role::RowStore } else { Role::Store };
            operands.push(operand(role, number, plan.program.dtype(value), output));
        }
        let has_several_passes =
            stages.iter().any(|stage| stage.passes_before + u32::from(stage.level == Level::Element) > 1);
        let steps = plan.program.steps.iter().enumerate();
        let cost = operands.len() + steps.map(|(index, step)| weight(step, is_per_row(index))).sum::<usize>();
        let gathered = plan.program.steps.iter().filter(|step| matches!(step.kind, StepKind::Gather(..)));
        Nest {
            gathers: gathered.clone().count(),
            gathered_bytes: gathered.map(|step| step.dtype.size()).sum(),
            lengths,
            rank,
            kept: rank - plan.reduced,
            order: plan.order,
            operands,
            cost,
            reductions,
            tally_registers,
            has_several_passes,
        }
    }

    pub fn shape(&self) -> &[usize] {
        &self.lengths[..self.rank]
    }

    pub fn size(&self) -> usize {
        self.shape().iter().product()
    }

    pub fn rows(&self) -> Rows {
        let (kept, reduced) = self.shape().split_at(self.kept);
        let own_line = || kept.get(self.memory_axis()).copied().unwrap_or(1);
        let (line, copies) = self.order.map_or_else(|| (own_line(), 1), |order| (order.line, order.unrolled));
        Rows { count: copies * kept.iter().product::<usize>(), len: reduced.iter().product(), line: line * copies }
    }

    /// The axis along which a map's crosswise operands run, if they call for tiles.
    pub fn cross_axis(&self) -> Option<usize> {
        let mut streamed = self.operands.iter().filter(|operand| operand.is_streamed());
        streamed.find_map(|operand| tiled_axis(self.shape(), &operand.strides[..self.rank]))
    }

    /// The last kept axis or the last of all: the one along which more of the memory runs.
    pub fn memory_axis(&self) -> usize {
        let (across, along) = (self.kept - 1, self.rank - 1);
        if let Some(order) = self.order {
            return if order.line > 1 { across } else { along };
        } else if across == along || self.has_several_passes || self.lengths[across] == 1 {
            return along;
        }
        let lead: isize = (self.operands.iter().filter(|operand| operand.is_streamed()))
            .map(|operand| {
                let lengths = self.shape().iter().zip(operand.strides).filter(|(_, stride)| *stride != 0);
                let elements = lengths.map(|(&len, _)| len as isize).product::<isize>();
                // A stride of 0 wraps round to the largest.
                let gap = |axis: usize| operand.strides[axis].unsigned_abs().wrapping_sub(1);
                elements * gap(along).cmp(&gap(across)) as isize
            })
            .fold(0, isize::saturating_add);
        if lead > 0 { across } else { along }
    }
}

/// The values after `skipped` fillers, and before more.
#[inline]
fn padded<T: Copy>(values: &[T], skipped: usize, filler: T) -> [T; MOST_AXES] {
    std::array::from_fn(|axis| values.get(axis.wrapping_sub(skipped)).copied().unwrap_or(filler))
}

pub fn input_of(kind: StepKind) -> Option<(Role, usize)> {
    match kind {
        StepKind::Load(number) => Some((Role::Load, number as usize)),
        StepKind::Offset(number) => Some((Role::Offset, number as usize)),
        StepKind::Gather(number, _) => Some((Role::Table, number as usize)),
        _ => None,
    }
}

pub fn find(operands: &[Operand], role: Role, number: usize, dtype: DType) -> Option<usize> {
    operands.iter().position(|operand| (operand.number, operand.role, operand.dtype) == (number, role, dtype))
}

fn weight(step: &Step, is_per_row: bool) -> usize {
    match step.kind {
        StepKind::Reduce(Reduction::Deviations { .. }, _) => 10,
        StepKind::Reduce(..) => 3,
        _ if is_per_row => 0,
        StepKind::Apply(op, _) => op.cost(step.dtype) as usize,
        StepKind::Gather(..) => 2,
        StepKind::Select(_) | StepKind::Cast(_) => 1,
        _ => 0,
    }
}

/// For each 32 bits of the element type.
fn registers(reduction: Reduction) -> usize {
    match reduction {
        Reduction::Deviations { .. } => 7,
        Reduction::Sum => 3,
        Reduction::Position { .. } => 2,
        Reduction::Product | Reduction::Extreme { .. } => 1,
    }
}
