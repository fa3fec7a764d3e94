//! Replaces the kernels of neighbouring simple steps with [compiled](crate::jit) chains.

use gpuarr_core::plan::Loop;
use gpuarr_core::program::Level;
use gpuarr_core::{Op, Program, Reduction, Step, StepKind, Value};

use super::operand::{Operand, Role};
use super::prepare::{Action, Instruction, PICOS_PER_COST, Prepared, Setup, Slot};
use super::tiling::{Tiling, padded};
use crate::jit::{self, Access, Memory, Routine};

/// Shorter rows are gathered, so that a chain can go through a tile as one row.
const SHORTEST_ROW: usize = 16;
/// Rows longer than this all get the same code.
const LONG_ROW: usize = 256;
/// A chain takes every step at the pace of its widest elements. That may be this much slower than their own.
const MOST_WIDENING: usize = 3;

/// What compiled chains depend on, besides the program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Traversal {
    /// Whether they go through a tile row by row.
    pub is_by_rows: bool,
    /// Whether each element of a tile has running states of its own.
    pub is_by_lanes: bool,
    /// About how long a row is.
    columns: usize,
    /// A bit for each input that has one element for each of those.
    repeated: u128,
}

pub struct Chain {
    pub routine: Routine,
    pub bindings: Vec<Binding>,
}

/// Where one of a routine's memories is.
pub struct Binding {
    pub slot: Slot,
    pub unit: usize,
    /// Whether the slot has one value for each row.
    pub is_per_row: bool,
    pub is_written: bool,
}

impl Traversal {
    /// The strides of the inputs from `known` on may change from launch to launch.
    pub fn of(plan: &Loop, prepared: &Prepared, tiling: &Tiling, known: usize) -> Traversal {
        let is_strided = |strided, unit| Operand::new(strided, 0, unit, Role::Input, tiling).walk.is_some();
        let mut loads = prepared.loads.iter().filter(|load| !load.counts);
        let mut stores = plan.outputs.iter().zip(&prepared.stores).filter(|(_, store)| !store.per_row);
        let axis = tiling.innermost();
        let is_by_rows = tiling.extents[axis] >= SHORTEST_ROW
            && match prepared.several_passes {
                true => plan.reduced == 1,
                false => {
                    loads.any(|load| is_strided(&plan.inputs[load.input], load.unit))
                        || stores.any(|(output, store)| is_strided(output, store.unit))
                }
            };
        let is_by_lanes = tiling.streams && !tiling.is_along_rows;
        if !is_by_rows {
            return Traversal { is_by_rows, is_by_lanes, columns: LONG_ROW, repeated: 0 };
        }
        let inputs = plan.inputs[..known].iter().zip(0..u128::BITS);
        let repeated = inputs.map(|(input, bit)| u128::from(padded(&input.strides, 0)[axis] == 0) << bit).sum();
        Traversal { is_by_rows, is_by_lanes, columns: tiling.extents[axis].next_power_of_two().min(LONG_ROW), repeated }
    }

    fn repeats(&self, input: usize) -> bool {
        self.repeated.unbounded_shr(input as u32) & 1 == 1
    }
}

struct Compiler<'a> {
    program: &'a Program,
    levels: &'a [Level],
    traversal: Traversal,
    prepared: &'a mut Prepared,
    /// The body as it was, and the epilogue.
    all: Vec<Instruction>,
}

/// The slots have yet to be given their registers.
pub fn compile(program: &Program, levels: &[Level], traversal: Traversal, prepared: &mut Prepared) {
    let (all, body) = ([&prepared.body[..], &prepared.epilogue].concat(), std::mem::take(&mut prepared.body));
    prepared.loads.iter_mut().for_each(|load| load.repeats = traversal.repeats(load.input));
    let program = &by_lanes(program, prepared);
    let mut compiler = Compiler { program, levels, traversal, prepared, all };
    let mut steps = Vec::new();
    for instruction in body {
        let has_form = || (instruction.to as usize) < levels.len() && jit::has_form(program, Value(instruction.to));
        match instruction.action {
            Action::Elements(_) | Action::Reduce(_) if has_form() => steps.push(instruction),
            // What it repeats was computed before the chain began.
            Action::Spread(_) => compiler.prepared.body.push(instruction),
            _ => {
                compiler.add(&std::mem::take(&mut steps));
                compiler.prepared.body.push(instruction);
            }
        }
    }
    compiler.add(&steps);
    drop_unread(prepared);
    note_operands_in_place(prepared);
}

/// The program with an op in place of each reduction whose state is one more element. The op's first argument stands for
/// that state.
fn by_lanes(program: &Program, prepared: &Prepared) -> Program {
    let mut program = program.clone();
    for index in prepared.states.iter().map(|&(reducer, _)| prepared.reducers[reducer].1 as usize) {
        let (op, elements) = match program.steps[index].kind {
            StepKind::Reduce(Reduction::Sum, elements) => (Op::Add, elements),
            StepKind::Reduce(Reduction::Extreme { highest, propagate_nan: false }, elements) => {
                (if highest { Op::Maximum } else { Op::Minimum }, elements)
            }
            _ => continue,
        };
        program.steps[index].kind = StepKind::Apply(op, [Value(program.steps.len() as u32), elements]);
        program.steps.push(Step { kind: StepKind::Load(0), dtype: program.dtype(elements) });
    }
    program
}

impl Compiler<'_> {
    fn states(&self, step: &Instruction) -> Option<Slot> {
        let Action::Reduce(number) = step.action else { return None };
        self.prepared.states.iter().find(|(reducer, _)| *reducer == number).map(|&(_, slot)| slot)
    }

    fn add(&mut self, steps: &[Instruction]) {
        if steps.len() < if self.traversal.is_by_rows { 1 } else { 2 } {
            return self.prepared.body.extend(steps);
        }
        let Some(chain) = self.compiled(steps) else {
            let (first, second) = steps.split_at(steps.len() / 2);
            if first.is_empty() {
                return self.prepared.body.extend(steps);
            }
            self.add(first);
            return self.add(second);
        };
        let bytes: usize = steps.iter().map(|step| self.program.dtype(Value(step.to)).size()).sum();
        self.prepared.picos = self.prepared.picos.saturating_sub(bytes * PICOS_PER_COST / 2).max(1);
        let first = chain.bindings[0].slot;
        self.prepared.body.push(Instruction {
            action: Action::Chain(self.prepared.chains.len()),
            to: first,
            from: [first; 3],
        });
        self.prepared.chains.push(chain);
    }

    fn compiled(&self, steps: &[Instruction]) -> Option<Chain> {
        let (program, values): (_, Vec<Value>) = (self.program, steps.iter().map(|step| Value(step.to)).collect());
        let arguments = |value: &Value| program.steps[value.index()].kind.arguments();
        let width = |value: &Value| arguments(value).iter().chain([value]).map(|&it| program.dtype(it).size()).max();
        let widths = values.iter().filter_map(width);
        if widths.clone().max()? * values.len() > MOST_WIDENING * widths.sum::<usize>() {
            return None;
        }
        let (mut memories, mut bindings) = (Vec::<Memory>::new(), Vec::new());
        let mut add = |value: Value, slot: Slot, access: Access, is_per_row: bool| {
            if memories.iter().all(|memory| memory.value != value) {
                let (unit, is_written) = (program.dtype(value).size(), access == Access::Written);
                let is_cold = match access {
                    Access::Read => self.prepared.loads.iter().any(|load| load.slot == slot && !load.counts),
                    Access::Written => self.prepared.stores.iter().any(|store| store.slot == slot),
                    Access::Uniform | Access::Repeated => false,
                };
                memories.push(Memory { value, access, is_cold });
                bindings.push(Binding { slot, unit, is_per_row, is_written });
            }
        };
        for (value, step) in values.iter().zip(steps) {
            let states = self.states(step).inspect(|&slot| {
                add(arguments(value)[0], slot, Access::Read, false);
                add(*value, slot, Access::Written, false);
            });
            let others = arguments(value)[usize::from(states.is_some())..].iter().zip(&step.from);
            for (&argument, &slot) in others.filter(|(it, _)| !values.contains(it)) {
                let is_repeated = self.prepared.loads.iter().any(|load| load.slot == slot && load.repeats);
                match self.levels[argument.index()] {
                    Level::Uniform => add(argument, argument.0, Access::Uniform, false),
                    Level::Row if self.traversal.is_by_rows => add(argument, argument.0, Access::Repeated, true),
                    _ => add(argument, slot, if is_repeated { Access::Repeated } else { Access::Read }, false),
                }
            }
        }
        let others = self.all.iter().filter(|other| !values.contains(&Value(other.to)));
        let kept = others.flat_map(|other| other.from).chain(self.prepared.stores.iter().map(|store| store.slot));
        kept.filter(|&slot| values.contains(&Value(slot)))
            .for_each(|slot| add(Value(slot), slot, Access::Written, false));
        Some(Chain { routine: Routine::compile(program, &values, &memories, self.traversal.columns)?, bindings })
    }
}

/// Chains need no register to be filled with a scalar, or with each row's value.
fn drop_unread(prepared: &mut Prepared) {
    let read: Vec<Slot> = prepared.body.iter().chain(&prepared.epilogue).flat_map(|it| prepared.reads(it)).collect();
    let is_read = |slot: &Slot| read.contains(slot) || prepared.stores.iter().any(|store| store.slot == *slot);
    let before = prepared.setup.len();
    prepared.setup.retain(|setup| !matches!(setup, Setup::Fill(.., to) if !is_read(to)));
    prepared.idle_registers += before - prepared.setup.len();
    prepared.body.retain(|instruction| !matches!(instruction.action, Action::Spread(_)) || is_read(&instruction.to));
}

/// An operand that only chains touch need not be contiguous.
fn note_operands_in_place(prepared: &mut Prepared) {
    let is_chain = |instruction: &&Instruction| matches!(instruction.action, Action::Chain(_));
    let by_kernels: Vec<Slot> = prepared.body.iter().filter(|it| !is_chain(it)).flat_map(|it| it.from).collect();
    let by_chains: Vec<Slot> = prepared.body.iter().filter(is_chain).flat_map(|it| prepared.writes(it)).collect();
    let by_last = prepared.body.last().filter(is_chain).map(|last| prepared.writes(last)).unwrap_or_default();
    let stored: Vec<Slot> = prepared.stores.iter().map(|store| store.slot).collect();
    for load in prepared.loads.iter_mut().filter(|load| !load.counts) {
        load.takes_rows = !by_kernels.contains(&load.slot) && !stored.contains(&load.slot);
        prepared.idle_registers += usize::from(load.takes_rows);
    }
    for store in &mut prepared.stores {
        let is_alone = stored.iter().filter(|&&slot| slot == store.slot).count() == 1;
        store.takes_rows = by_chains.contains(&store.slot) && !by_kernels.contains(&store.slot) && is_alone;
        store.follows_all_loads = by_last.contains(&store.slot);
        prepared.idle_registers += usize::from(store.takes_rows);
    }
}
