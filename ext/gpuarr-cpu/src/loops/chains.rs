//! Replaces the kernels of neighbouring simple steps with [compiled](crate::jit) runs.

use gpuarr_core::plan::Loop;
use gpuarr_core::program::Level;
use gpuarr_core::{Program, Value};

use super::operand::{Operand, Role};
use super::prepare::{Action, Instruction, PICOS_PER_COST, Prepared, Setup, Slot};
use super::tiling::{Tiling, padded};
use crate::jit::{self, Access, Routine, Stream};

/// Shorter rows are gathered, so that a run can go through a tile as one row.
const SHORTEST_ROW: usize = 16;
/// Rows longer than this all get the same code.
const LONG_ROW: usize = 256;
/// A run takes every step at the pace of its widest elements. That may be this much slower than their own.
const MOST_WIDENING: usize = 3;

/// What compiled runs depend on, besides the program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Traversal {
    /// Whether they go through a tile row by row.
    pub is_by_rows: bool,
    /// About how long such a row is.
    columns: usize,
    /// A bit for each input that has one element for each of those.
    repeated: u128,
}

pub struct Run {
    pub routine: Routine,
    pub places: Vec<Place>,
}

/// Where one of a routine's streams is.
pub struct Place {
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
        if !is_by_rows {
            return Traversal { is_by_rows, columns: LONG_ROW, repeated: 0 };
        }
        let inputs = plan.inputs[..known].iter().zip(0..u128::BITS);
        let repeated = inputs.map(|(input, bit)| u128::from(padded(&input.strides, 0)[axis] == 0) << bit).sum();
        Traversal { is_by_rows, columns: tiling.extents[axis].next_power_of_two().min(LONG_ROW), repeated }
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
    let mut compiler = Compiler { program, levels, traversal, prepared, all };
    let mut steps = Vec::new();
    for instruction in body {
        let has_form = || (instruction.to as usize) < levels.len() && jit::has_form(program, Value(instruction.to));
        match instruction.action {
            Action::Elements(_) if has_form() => steps.push(instruction),
            // What it repeats was computed before the run began.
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

impl Compiler<'_> {
    fn add(&mut self, steps: &[Instruction]) {
        if steps.len() < if self.traversal.is_by_rows { 1 } else { 2 } {
            return self.prepared.body.extend(steps);
        }
        let Some(run) = self.compiled(steps) else {
            let (first, second) = steps.split_at(steps.len() / 2);
            return if first.is_empty() {
                self.prepared.body.extend(steps)
            } else {
                _ = [first, second].map(|it| self.add(it))
            };
        };
        let bytes: usize = steps.iter().map(|step| self.program.dtype(Value(step.to)).size()).sum();
        self.prepared.picos = self.prepared.picos.saturating_sub(bytes * PICOS_PER_COST / 2).max(1);
        let first = run.places[0].slot;
        self.prepared.body.push(Instruction {
            action: Action::Run(self.prepared.runs.len()),
            to: first,
            from: [first; 3],
        });
        self.prepared.runs.push(run);
    }

    fn compiled(&self, steps: &[Instruction]) -> Option<Run> {
        let (program, values): (_, Vec<Value>) = (self.program, steps.iter().map(|step| Value(step.to)).collect());
        let arguments = |value: &Value| program.steps[value.index()].kind.arguments();
        let width = |value: &Value| arguments(value).iter().chain([value]).map(|&it| program.dtype(it).size()).max();
        let widths = values.iter().filter_map(width);
        if widths.clone().max()? * values.len() > MOST_WIDENING * widths.sum::<usize>() {
            return None;
        }
        let (mut streams, mut places) = (Vec::<Stream>::new(), Vec::new());
        let mut add = |value: Value, slot: Slot, access: Access, is_per_row: bool| {
            if streams.iter().all(|stream| stream.value != value) {
                let (unit, is_written) = (program.dtype(value).size(), access == Access::Written);
                let is_cold = match access {
                    Access::Read => self.prepared.loads.iter().any(|load| load.slot == slot && !load.counts),
                    Access::Written => self.prepared.stores.iter().any(|store| store.slot == slot),
                    Access::Uniform | Access::Repeated => false,
                };
                streams.push(Stream { value, access, is_cold });
                places.push(Place { slot, unit, is_per_row, is_written });
            }
        };
        for (value, step) in values.iter().zip(steps) {
            for (&argument, &slot) in arguments(value).iter().zip(&step.from).filter(|(it, _)| !values.contains(it)) {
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
        Some(Run { routine: Routine::compile(program, &values, &streams, self.traversal.columns)?, places })
    }
}

/// Runs need no register to be filled with a scalar, or with each row's value.
fn drop_unread(prepared: &mut Prepared) {
    let read: Vec<Slot> = prepared.body.iter().chain(&prepared.epilogue).flat_map(|it| prepared.reads(it)).collect();
    let is_read = |slot: &Slot| read.contains(slot) || prepared.stores.iter().any(|store| store.slot == *slot);
    let before = prepared.setup.len();
    prepared.setup.retain(|setup| !matches!(setup, Setup::Fill(.., to) if !is_read(to)));
    prepared.idle_registers += before - prepared.setup.len();
    prepared.body.retain(|instruction| !matches!(instruction.action, Action::Spread(_)) || is_read(&instruction.to));
}

/// An operand that only runs touch need not be contiguous.
fn note_operands_in_place(prepared: &mut Prepared) {
    let is_run = |instruction: &&Instruction| matches!(instruction.action, Action::Run(_));
    let by_kernels: Vec<Slot> = prepared.body.iter().filter(|it| !is_run(it)).flat_map(|it| it.from).collect();
    let by_runs: Vec<Slot> = prepared.body.iter().filter(is_run).flat_map(|it| prepared.writes(it)).collect();
    let by_last = prepared.body.last().filter(is_run).map(|last| prepared.writes(last)).unwrap_or_default();
    let stored: Vec<Slot> = prepared.stores.iter().map(|store| store.slot).collect();
    for load in prepared.loads.iter_mut().filter(|load| !load.counts) {
        load.takes_rows = !by_kernels.contains(&load.slot) && !stored.contains(&load.slot);
        prepared.idle_registers += usize::from(load.takes_rows);
    }
    for store in &mut prepared.stores {
        let is_alone = stored.iter().filter(|&&slot| slot == store.slot).count() == 1;
        store.takes_rows = by_runs.contains(&store.slot) && !by_kernels.contains(&store.slot) && is_alone;
        store.follows_all_loads = by_last.contains(&store.slot);
        prepared.idle_registers += usize::from(store.takes_rows);
    }
}
