//! Turns a program into calls of kernels on numbered slots, and gives each slot a place.
//!
//! The result depends on the program and its [`Traversal`] alone: sizes, strides and scalar values come in when it runs.

use gpuarr_core::program::Level;
use gpuarr_core::{DType, Error, Op, Program, Reduction, Result, Scalar, StepKind, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::chains::{self, Chain, Traversal};
use super::rejoin::rejoined;
use crate::kernels::reduce::Reducer;
use crate::kernels::{Arguments, Choice, Kernel, NONE, convert, ops};
use crate::moves::grid::{Grid, Sides};
use crate::moves::{PICOS_PER_BYTE, PICOS_PER_ELEMENT};

/// Names a pointer to a tile of values, or to one. The first slots are the program's values.
pub type Slot = u32;

/// What an op of cost 1 takes for each byte of its operand, in picoseconds.
pub const PICOS_PER_COST: usize = 6;

#[derive(Clone, Copy)]
pub enum Action {
    /// A kernel over the tile's elements.
    Elements(Kernel),
    /// A kernel over one value for each of the tile's rows.
    Rows(Kernel),
    /// The reducer with this number.
    Reduce(usize),
    /// Repeats each row's value over its elements, which have this size.
    Spread(usize),
    /// The compiled chain with this number, which lists its own slots.
    Chain(usize),
}

#[derive(Clone, Copy)]
pub struct Instruction {
    pub action: Action,
    pub to: Slot,
    pub from: [Slot; 3],
}

/// Work that is done once, before any tile.
pub enum Setup {
    Scalar(usize, Slot),
    Constant(Scalar, Slot),
    Compute(Kernel, Slot, [Slot; 3]),
    /// Fills a register (the last slot) with a uniform value.
    Fill(Grid, Slot, Slot),
}

#[derive(Clone, Copy)]
pub enum Home {
    /// Room for one value.
    Cell(u32),
    /// Room for a tile.
    Register(u32),
}

pub struct Load {
    pub input: usize,
    pub slot: Slot,
    pub unit: usize,
    /// Whether the values are the elements' offsets.
    pub counts: bool,
    /// Whether only chains read the load, so that a tile's rows need not be next to each other.
    pub takes_rows: bool,
    /// Whether the input is the same all along a row, of which chains then read one element.
    pub repeats: bool,
}

/// An input that is gathered from.
pub struct Table {
    pub input: usize,
    pub unit: usize,
    /// A cell, for its address and its last position.
    pub slot: Slot,
}

pub struct Store {
    pub slot: Slot,
    pub unit: usize,
    pub per_row: bool,
    /// Whether one kernel computes the value for this store alone, and so could write it to the output itself.
    pub computed: bool,
    /// Whether only chains touch the value, so that a tile's rows need not be next to each other.
    pub takes_rows: bool,
    /// Whether each element is written after all loads for it, and so may replace an input's.
    pub follows_all_loads: bool,
}

#[derive(Default)]
pub struct Prepared {
    pub setup: Vec<Setup>,
    pub loads: Vec<Load>,
    pub tables: Vec<Table>,
    /// For each tile. Where rows take several passes, a tile is whole rows and this is all the work.
    pub body: Vec<Instruction>,
    /// For rows whose reductions have ended.
    pub epilogue: Vec<Instruction>,
    pub stores: Vec<Store>,
    /// With the slot that each one's result goes to.
    pub reducers: Vec<(Reducer, Slot)>,
    pub chains: Vec<Chain>,
    /// The reducers that a chain may stand in for, each with a slot to point at its lanes' states.
    pub states: Vec<(usize, Slot)>,
    pub homes: Vec<Home>,
    pub cells: usize,
    pub registers: usize,
    /// The registers that chains leave unused, unless an operand has to be gathered after all.
    pub idle_registers: usize,
    /// The size of the largest value.
    pub widest: usize,
    /// The same among the values that are computed for each element.
    pub widest_element: usize,
    pub several_passes: bool,
    /// An estimate of the time per element.
    pub picos: usize,
}

struct Translation<'a> {
    program: &'a Program,
    levels: Vec<Level>,
    /// Whether chains will add the elements of a tile to their lanes.
    is_by_lanes: bool,
    prepared: Prepared,
    /// The slots that repeat a value at a finer level than its own.
    widened: FxHashMap<Value, Slot>,
    /// `None` for a slot whose register is shared, until those are handed out.
    homes: Vec<Option<Home>>,
}

impl Prepared {
    /// With a traversal, chains of simple steps are compiled.
    pub fn new(program: &Program, traversal: Option<Traversal>) -> Result<Prepared> {
        let rejoined = rejoined(program);
        let program = rejoined.as_ref().unwrap_or(program);
        let widest = program.steps.iter().map(|step| step.dtype.size()).max().unwrap_or(1);
        let mut translation = Translation {
            program,
            levels: program.stages().iter().map(|stage| stage.level).collect(),
            is_by_lanes: traversal.is_some_and(|traversal| traversal.is_by_lanes),
            prepared: Prepared {
                widest,
                widest_element: 1,
                several_passes: program.passes() > 1,
                ..Prepared::default()
            },
            widened: FxHashMap::default(),
            homes: vec![None; program.steps.len()],
        };
        for value in (0..program.steps.len() as u32).map(Value) {
            let unknown = || Error::Internal(format!("the CPU has no loop for v{} of\n{program}", value.0));
            translation.step(value).ok_or_else(unknown)?;
        }
        program.stores.iter().for_each(|&value| translation.store(value));
        if let Some(traversal) = traversal {
            chains::compile(program, &translation.levels, traversal, &mut translation.prepared);
        }
        Ok(translation.share_registers())
    }

    pub fn reads(&self, instruction: &Instruction) -> SmallVec<[Slot; 4]> {
        self.slots_of_chain(instruction, false).unwrap_or_else(|| instruction.from[..].into())
    }

    pub fn writes(&self, instruction: &Instruction) -> SmallVec<[Slot; 4]> {
        self.slots_of_chain(instruction, true).unwrap_or_else(|| smallvec![instruction.to])
    }

    fn slots_of_chain(&self, instruction: &Instruction, written: bool) -> Option<SmallVec<[Slot; 4]>> {
        let Action::Chain(number) = instruction.action else { return None };
        Some(self.chains[number].bindings.iter().filter(|it| it.is_written == written).map(|it| it.slot).collect())
    }
}

impl Translation<'_> {
    fn step(&mut self, value: Value) -> Option<()> {
        let (step, level, slot) = (self.program.steps[value.index()], self.levels[value.index()], value.0);
        let unit = step.dtype.size();
        if level == Level::Uniform {
            self.homes[value.index()] = Some(Home::Cell(self.prepared.cells as u32));
            self.prepared.cells += 1;
        }
        if level == Level::Element && self.summed_in_place(value).is_some() && self.is_only_summed(value) {
            // Nothing reads or writes it.
            self.homes[value.index()] = Some(Home::Cell(0));
            return Some(());
        } else if level == Level::Element {
            self.prepared.widest_element = self.prepared.widest_element.max(unit);
        }
        match step.kind {
            StepKind::Scalar(number) => self.prepared.setup.push(Setup::Scalar(number as usize, slot)),
            StepKind::Constant(constant) => self.prepared.setup.push(Setup::Constant(constant, slot)),
            StepKind::Load(input) | StepKind::Offset(input) => {
                let counts = matches!(step.kind, StepKind::Offset(_));
                self.homes[value.index()] = Some(self.new_register());
                self.prepared.loads.push(Load {
                    input: input as usize,
                    slot,
                    unit,
                    counts,
                    takes_rows: false,
                    repeats: false,
                });
                self.prepared.picos += unit * PICOS_PER_BYTE;
            }
            StepKind::Gather(input, position) => {
                let table = self.new_slot(Some(Home::Cell(self.prepared.cells as u32)));
                self.prepared.cells += 1;
                self.prepared.tables.push(Table { input: input as usize, unit, slot: table });
                let action = Action::Elements(convert::gather(self.program.dtype(position), unit));
                let from = [self.at_level(position, Level::Element), table, table];
                self.prepared.body.push(Instruction { action, to: slot, from });
                self.prepared.picos += PICOS_PER_ELEMENT;
            }
            StepKind::Reduce(reduction, argument) => {
                let in_place = self.summed_in_place(argument).filter(|_| reduction == Reduction::Sum);
                if self.is_by_lanes && in_place.is_none() {
                    let states = self.new_slot(Some(Home::Cell(0)));
                    self.prepared.states.push((self.prepared.reducers.len(), states));
                }
                let (reducer, [argument, factor]) = match in_place {
                    Some(found) => found,
                    None => (Reducer::new(reduction, self.program.dtype(argument))?, [argument; 2]),
                };
                let from = [argument, factor, factor].map(|value| self.at_level(value, Level::Element));
                let action = Action::Reduce(self.prepared.reducers.len());
                self.prepared.body.push(Instruction { action, to: slot, from });
                self.prepared.picos += reducer.planes.len() * self.program.dtype(argument).size() * PICOS_PER_COST;
                self.prepared.reducers.push((reducer, slot));
            }
            _ => self.compute(value)?,
        }
        Some(())
    }

    /// A reducer that sums a value straight from its operands, and those: bytes that are widened, or two factors.
    fn summed_in_place(&self, value: Value) -> Option<(Reducer, [Value; 2])> {
        let (step, is_varying) =
            (self.program.steps[value.index()], |it: &Value| self.levels[it.index()] == Level::Element);
        match step.kind {
            StepKind::Cast(from) => {
                let dtypes = (self.program.dtype(from), step.dtype);
                matches!(dtypes, (DType::Bit | DType::UInt8, DType::Int64 | DType::UInt64))
                    .then(|| (Reducer::byte_sum(), [from; 2]))
            }
            // A row that takes several passes may be added up in stretches, which take one operand.
            StepKind::Apply(Op::Multiply, factors)
                if !self.prepared.several_passes && !self.is_by_lanes && factors.iter().all(is_varying) =>
            {
                Some((Reducer::dot(step.dtype).filter(|_| self.is_only_summed(value))?, factors))
            }
            _ => None,
        }
    }

    fn is_only_summed(&self, value: Value) -> bool {
        let mut readers = self.program.steps.iter().filter(|step| step.kind.arguments().contains(&value));
        !self.program.stores.contains(&value)
            && readers.all(|reader| matches!(reader.kind, StepKind::Reduce(Reduction::Sum, _)))
    }

    fn compute(&mut self, value: Value) -> Option<()> {
        let (step, level) = (self.program.steps[value.index()], self.levels[value.index()]);
        let arguments = step.kind.arguments();
        let is_uniform =
            |index: &usize| level != Level::Uniform && self.levels[arguments[*index].index()] == Level::Uniform;
        let uniform = (0..arguments.len()).filter(is_uniform).map(|index| 1 << index).sum();
        let (kernel, taken) = self.kernel(value, uniform)?;
        let from = [0, 1, 2].map(|index: usize| {
            let index = index.min(arguments.len() - 1);
            if taken >> index & 1 == 1 { arguments[index].0 } else { self.at_level(arguments[index], level) }
        });
        let (prepared, to) = (&mut self.prepared, value.0);
        match level {
            Level::Uniform => prepared.setup.push(Setup::Compute(kernel, to, from)),
            Level::Row => {
                let section = if prepared.several_passes { &mut prepared.body } else { &mut prepared.epilogue };
                section.push(Instruction { action: Action::Rows(kernel), to, from });
            }
            Level::Element => {
                let dtype = self.program.dtype(arguments[arguments.len() - 1]);
                let cost = if let StepKind::Apply(op, _) = step.kind { op.cost(dtype) as usize } else { 1 };
                prepared.picos += cost * dtype.size() * PICOS_PER_COST;
                prepared.body.push(Instruction { action: Action::Elements(kernel), to, from });
            }
        }
        Some(())
    }

    fn kernel(&self, value: Value, uniform: Arguments) -> Option<Choice> {
        let step = self.program.steps[value.index()];
        let unit = step.dtype.size();
        match step.kind {
            StepKind::Apply(op, [first, _]) => ops::apply(op, self.program.dtype(first), uniform),
            StepKind::Select(_) => Some(convert::select(unit, uniform)),
            StepKind::Cast(from) => Some((convert::cast(self.program.dtype(from), step.dtype)?, NONE)),
            StepKind::Real(_) => Some((convert::part::<0>(unit), NONE)),
            StepKind::Imag(_) => Some((convert::part::<1>(unit), NONE)),
            StepKind::Complex(_) => Some((convert::complex(unit / 2), NONE)),
            _ => None,
        }
    }

    fn store(&mut self, value: Value) {
        let (step, level) = (self.program.steps[value.index()], self.levels[value.index()]);
        let (unit, per_row) = (step.dtype.size(), level == Level::Row);
        let mut slot = if per_row { value.0 } else { self.at_level(value, Level::Element) };
        // A loaded tile is the input's own memory, which an earlier store may overwrite.
        if matches!(step.kind, StepKind::Load(_)) && self.program.stores.len() > 1 {
            slot = self.new_slot(None);
            let action = Action::Elements(convert::identity(unit));
            self.prepared.body.push(Instruction { action, to: slot, from: [value.0; 3] });
        }
        let first = self.prepared.stores.iter().all(|store| store.slot != slot);
        let computed = first && !per_row && self.homes[slot as usize].is_none();
        self.prepared.stores.push(Store { slot, unit, per_row, computed, takes_rows: false, follows_all_loads: false });
        self.prepared.picos += if per_row { 0 } else { unit * PICOS_PER_BYTE };
    }

    /// A slot that holds `value` once for each element or row, as `level` asks.
    fn at_level(&mut self, value: Value, level: Level) -> Slot {
        let own = self.levels[value.index()];
        if own == level {
            return value.0;
        }
        if let Some(&slot) = self.widened.get(&value) {
            return slot;
        }
        let unit = self.program.dtype(value).size();
        let home = (own == Level::Uniform).then(|| self.new_register());
        let slot = self.new_slot(home);
        if own == Level::Uniform {
            let fill = Grid::new(unit, 1, Sides { from: [0, 0], to: [0, unit as isize] });
            self.prepared.setup.push(Setup::Fill(fill, value.0, slot));
        } else {
            self.prepared.body.push(Instruction { action: Action::Spread(unit), to: slot, from: [value.0; 3] });
        }
        self.widened.insert(value, slot);
        slot
    }

    fn new_slot(&mut self, home: Option<Home>) -> Slot {
        self.homes.push(home);
        self.homes.len() as Slot - 1
    }

    fn new_register(&mut self) -> Home {
        self.prepared.registers += 1;
        Home::Register(self.prepared.registers as u32 - 1)
    }

    /// Gives each result the register freed last, which is the warmest. It is never one of its own arguments'.
    fn share_registers(mut self) -> Prepared {
        let instructions: Vec<Instruction> = [&self.prepared.body[..], &self.prepared.epilogue].concat();
        let mut last_reads = vec![None; self.homes.len()];
        for (index, instruction) in instructions.iter().enumerate() {
            for slot in self.prepared.reads(instruction).into_iter().filter(|&slot| self.homes[slot as usize].is_none())
            {
                last_reads[slot as usize] = Some(index);
            }
        }
        self.prepared.stores.iter().for_each(|store| last_reads[store.slot as usize] = None);
        let mut free = Vec::new();
        for (index, instruction) in instructions.iter().enumerate() {
            for slot in self.prepared.writes(instruction) {
                let home = self.homes[slot as usize].or_else(|| free.pop());
                self.homes[slot as usize] = Some(home.unwrap_or_else(|| self.new_register()));
            }
            for slot in self.prepared.reads(instruction) {
                if last_reads[slot as usize].take_if(|last| *last == index).is_some() {
                    free.extend(self.homes[slot as usize]);
                }
            }
        }
        // A value that stays within a chain is neither read nor written.
        let homes = self.homes.into_iter().map(|home| home.unwrap_or(Home::Cell(0))).collect();
        Prepared { homes, ..self.prepared }
    }
}
