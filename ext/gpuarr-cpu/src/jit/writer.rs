//! Gives the values of a chain their registers, and writes the loops around their forms.

use gpuarr_core::{Program, Value};
use rustc_hash::FxHashMap;

use super::assembler::{Assembler, General, Jump, Lanes, Rm};
use super::forms::{self, CONSTANTS, Form};
use super::{Access, COLUMNS, FULL_MASK, LAST_MASKS, MEMORIES, MOST_UNROLLED, Memory, ROWS, WHOLE_COLUMNS};
use crate::moves::cache::{AHEAD, LINE};

const VECTOR_BYTES: usize = 64;
/// The vector registers for computed values. The other three take arguments that are in memory, at each use.
const REGISTERS: usize = 29;
const POINTERS: [General; 3] = [General::Rax, General::Rcx, General::Rdx];
/// A longer loop would not stay in the processor's cache of decoded instructions.
const MOST_STEPS_IN_AN_ITERATION: usize = 768;

pub struct Written {
    pub bytes: Vec<u8>,
    pub lanes: usize,
    pub iteration: usize,
}

struct Writer<'a> {
    program: &'a Program,
    memories: &'a [Memory],
    /// Each computed value's group of registers, which has one for each unrolled vector.
    groups: FxHashMap<Value, usize>,
    lanes: usize,
    /// Each step is written for this many vectors in a row, so that a step seldom waits for the one before.
    unrolled: usize,
    code: Assembler,
}

pub fn write(program: &Program, steps: &[Value], memories: &[Memory], columns: usize) -> Option<Written> {
    let values = steps.iter().copied().chain(memories.iter().map(|memory| memory.value));
    let lanes = VECTOR_BYTES / values.map(|value| program.dtype(value).size()).max()?;
    let groups = groups(program, steps, memories);
    let room = REGISTERS / (groups.values().max()? + 1);
    let worthwhile = columns.div_ceil(lanes).next_power_of_two().min(MOST_STEPS_IN_AN_ITERATION / steps.len()).max(1);
    let unrolled = 1 << room.min(worthwhile).min(MOST_UNROLLED).checked_ilog2()?;
    let mut writer = Writer { program, memories, groups, lanes, unrolled, code: Assembler::default() };
    writer.loops(steps);
    Some(Written { bytes: writer.code.0, lanes, iteration: lanes * unrolled })
}

fn groups(program: &Program, steps: &[Value], memories: &[Memory]) -> FxHashMap<Value, usize> {
    let arguments = |step: Value| program.steps[step.index()].kind.arguments();
    let mut last_readers: FxHashMap<Value, Value> =
        steps.iter().flat_map(|&step| arguments(step).iter().map(move |&argument| (argument, step))).collect();
    memories.iter().filter(|it| it.access == Access::Written).for_each(|it| _ = last_readers.remove(&it.value));
    let (mut groups, mut free, mut unused) = (FxHashMap::default(), Vec::new(), 0..);
    for &step in steps {
        groups.extend(free.pop().or_else(|| unused.next()).map(|group| (step, group)));
        for argument in arguments(step) {
            if last_readers.get(argument) == Some(&step) {
                last_readers.remove(argument);
                free.extend(groups.get(argument));
            }
        }
    }
    groups
}

fn address_word(memory: usize) -> usize {
    MEMORIES + 2 * memory
}

/// The mask register for the lanes of a vector that lie within the row.
fn mask(vector: usize) -> u8 {
    1 + vector as u8
}

impl Writer<'_> {
    /// A row's last iteration runs the same code as the others, under narrower masks.
    fn loops(&mut self, steps: &[Value]) {
        self.code.enter((&raw const CONSTANTS).expose_provenance());
        let row = self.code.here();
        self.code.clear_column();
        (0..self.unrolled).for_each(|vector| self.code.load_mask(mask(vector), FULL_MASK));
        let start = self.code.jump(Jump::Always, 0);
        let iteration = self.code.here();
        self.prefetches();
        steps.iter().for_each(|&step| self.step(step));
        self.stores();
        self.code.advance_column(self.lanes * self.unrolled);
        self.code.patch(start);
        self.code.compare_column(WHOLE_COLUMNS);
        self.code.jump(Jump::IfBelow, iteration);
        self.code.compare_column(COLUMNS);
        let end = self.code.jump(Jump::IfAboveOrEqual, 0);
        (0..self.unrolled).for_each(|vector| self.code.load_mask(mask(vector), LAST_MASKS + vector));
        self.code.jump(Jump::Always, iteration);
        self.code.patch(end);
        for (number, _) in self.memories.iter().enumerate().filter(|(_, it)| it.access != Access::Uniform) {
            self.code.add_words(address_word(number), address_word(number) + 1);
        }
        self.code.decrement_word(ROWS);
        self.code.jump(Jump::IfNotZero, row);
        self.code.leave();
    }

    fn prefetches(&mut self) {
        for (number, memory) in self.memories.iter().enumerate().filter(|(_, it)| it.is_cold) {
            let size = self.program.dtype(memory.value).size();
            self.code.load_word(General::Rax, address_word(number));
            for offset in (0..self.unrolled * self.lanes * size).step_by(LINE) {
                self.code.prefetch(Rm::Column(General::Rax, AHEAD + offset, size));
            }
        }
    }

    fn register(&self, value: Value, vector: usize) -> Option<u8> {
        self.groups.get(&value).map(|group| (group * self.unrolled + vector) as u8)
    }

    fn step(&mut self, step: Value) {
        for vector in 0..self.unrolled {
            let mut from = [0; 3];
            for (position, &argument) in self.program.steps[step.index()].kind.arguments().iter().enumerate() {
                from[position] =
                    self.register(argument, vector).unwrap_or_else(|| self.load(argument, position, vector));
            }
            let to = self.register(step, vector).expect("each step has a group");
            let form = Form { code: &mut self.code, lanes: self.lanes, to }.write(self.program, step, from);
            form.expect("each step has a form");
        }
    }

    /// Has the spare register of an argument's position hold it, and gives that.
    fn load(&mut self, value: Value, position: usize, vector: usize) -> u8 {
        let number = self.memories.iter().position(|memory| memory.value == value).expect("an argument has a memory");
        let (to, pointer, size) = ((REGISTERS + position) as u8, POINTERS[position], self.program.dtype(value).size());
        let bytes = self.lanes * size;
        if vector == 0 {
            self.code.load_word(pointer, address_word(number));
        }
        if self.memories[number].access == Access::Read {
            let place = Rm::Column(pointer, vector * bytes, size);
            self.code.vector(forms::load(size), bytes, Lanes::Zeroed(mask(vector)), [to, 0], place);
        } else if vector == 0 {
            self.code.vector(forms::broadcast(size), bytes, Lanes::All, [to, 0], Rm::At(pointer, 0));
        }
        to
    }

    fn stores(&mut self) {
        for (number, memory) in self.memories.iter().enumerate().filter(|(_, it)| it.access == Access::Written) {
            let size = self.program.dtype(memory.value).size();
            self.code.load_word(General::Rax, address_word(number));
            for vector in 0..self.unrolled {
                let from = self.register(memory.value, vector).expect("a chain writes only what it computes");
                let place = Rm::Column(General::Rax, vector * self.lanes * size, size);
                self.code.vector(forms::store(size), self.lanes * size, Lanes::Merged(mask(vector)), [from, 0], place);
            }
        }
    }
}
