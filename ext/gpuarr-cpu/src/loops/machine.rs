//! One thread's registers, and the execution of a tile in them.

use std::{ptr, slice};

use gpuarr_core::Scalar;
use smallvec::{SmallVec, smallvec};

use super::Job;
use super::chains::{Binding, Chain};
use super::operand::Walk;
use super::prepare::{Action, Home, Instruction, Prepared, Setup, Slot};
use super::tiling::Tile;
use crate::memory::Scratch;
use crate::moves::cache::{LINE, Streaming, prefetch};
use crate::moves::grid::{Grid, Sides};

/// Room for a value of any dtype.
const CELL: usize = 16;

/// A body this long keeps the memory bus idle unless it asks for the next tile as it goes.
const BUSY_BODY: usize = 3;
/// More than this of an operand would not stay in the L1 cache.
const LONGEST_LOOKAHEAD: usize = 16 << 10;

/// For each operand that is fetched ahead, the next address and the bytes to ask for with each instruction.
type Lookahead = SmallVec<[(usize, usize); 8]>;

pub type Slots = SmallVec<[*mut u8; 32]>;

pub struct Machine<'a> {
    job: &'a Job<'a>,
    /// Where each slot's values are now: in its home, or in an operand's own memory.
    slots: Slots,
    /// For each input, its register and the start and length of what that holds. A broadcast is gathered only once.
    gathered: SmallVec<[(*mut u8, isize, usize); 8]>,
    /// By slot, if there are chains: the bytes from row to row, unless the values are contiguous.
    pitches: SmallVec<[Option<isize>; 32]>,
    streaming: Option<Streaming>,
    scratch: Scratch,
}

impl<'a> Machine<'a> {
    /// Computes the uniform values. `spare` bytes, a multiple of a cache line, are set aside for the caller.
    #[inline]
    pub fn new(job: &'a Job, spare: usize) -> Machine<'a> {
        let mut slots = Slots::new();
        let scratch = set_up(job.prepared, job.tiling.len(), spare, |number| job.scalars[number], &mut slots);
        for (table, &place) in job.prepared.tables.iter().zip(&job.tables) {
            // SAFETY: a table has a cell of its own.
            unsafe { slots[table.slot as usize].cast::<[usize; 2]>().write(place) };
        }
        let gathered = job.prepared.loads.iter().map(|load| (slots[load.slot as usize], 0, 0)).collect();
        let mut pitches = smallvec![None; if job.prepared.chains.is_empty() { 0 } else { slots.len() }];
        for ((output, _), store) in job.outputs.iter().zip(&job.prepared.stores) {
            output.pitch.inspect(|&pitch| pitches[store.slot as usize] = Some(pitch));
        }
        Machine { job, slots, gathered, pitches, streaming: Streaming::when(job.bypasses), scratch }
    }

    pub fn spare(&self) -> *mut u8 {
        self.scratch.start()
    }

    /// Loads a tile, computes its elements and stores them. `reduce` is given each reducer's number, the place for its
    /// results and its operands. The inputs of `next` are fetched meanwhile.
    #[inline]
    pub fn run_body(&mut self, tile: &Tile, next: &Tile, reduce: impl Fn(usize, *mut u8, [*const u8; 2])) {
        let (job, len) = (self.job, tile.len());
        let slots = &mut self.slots[..];
        let ends = job.tiling.ends(tile);
        for ((input, load), gathered) in job.inputs.iter().zip(&job.prepared.loads).zip(&mut self.gathered) {
            let (start, slot) = (input.start(tile), &mut slots[load.slot as usize]);
            *slot = gathered.0;
            let mosaic = job.mosaic(load).filter(|mosaic| mosaic.is_needed_for(tile, &ends));
            if input.pitch.is_some() {
                self.pitches[load.slot as usize] = input.pitch.filter(|_| mosaic.is_none());
            }
            if let Some(mosaic) = mosaic {
                gathered.2 = 0;
                // SAFETY: the mosaic was checked against its table, and the slot is the load's own register.
                unsafe { mosaic.gather(tile, &ends, *slot) };
                continue;
            }
            match input.walk.as_ref().filter(|_| input.pitch.is_none()) {
                None => *slot = start as *mut u8,
                Some(_) if gathered.1 == start && gathered.2 >= len => {}
                Some(walk) => {
                    *gathered = (*slot, start, len);
                    // SAFETY: the slot is the load's own register, and the start is this tile's.
                    unsafe {
                        if load.counts {
                            walk.count(start, slice::from_raw_parts_mut(slot.cast(), len));
                        } else {
                            walk.gather(start, len, input.unit, *slot);
                        }
                    }
                }
            }
        }
        for ((output, direct), store) in job.outputs.iter().zip(&job.prepared.stores) {
            if *direct {
                slots[store.slot as usize] = output.start(tile) as *mut u8;
            }
        }
        let mut lookahead = Lookahead::new();
        // Chains fetch ahead by themselves.
        if job.uncached && job.prepared.chains.len() < job.prepared.body.len().max(1) {
            plan_lookahead(job, tile, next, &mut lookahead);
        }
        for instruction in &job.prepared.body {
            for (address, bytes) in &mut lookahead {
                prefetch(*address, *bytes);
                *address += *bytes;
            }
            match instruction.action {
                Action::Chain(number) => {
                    run_chain(&job.prepared.chains[number], slots, &self.pitches, len, job.columns)
                }
                _ => execute(instruction, slots, tile, &reduce),
            }
        }
        self.store(tile, false);
    }

    /// Says where chains find the states of each reducer's lanes, by its number.
    pub fn point_at_states(&mut self, place: impl Fn(usize) -> *mut u8) {
        self.job.prepared.states.iter().for_each(|&(reducer, slot)| self.slots[slot as usize] = place(reducer));
    }

    /// Says where a reducer's results are, when it did not put them in their register.
    pub fn take_results(&mut self, reducer: usize, results: *mut u8) {
        self.slots[self.job.prepared.reducers[reducer].1 as usize] = results;
    }

    /// Computes and stores the values of a tile's rows, from the results of their reductions.
    #[inline]
    pub fn run_epilogue(&mut self, tile: &Tile) {
        for instruction in &self.job.prepared.epilogue {
            execute(instruction, &self.slots, tile, &|_, _, _| unreachable!("an epilogue reduces nothing"));
        }
        self.store(tile, true);
    }

    #[inline]
    fn store(&self, tile: &Tile, per_row: bool) {
        let len = if per_row { tile.rows } else { tile.len() };
        for ((output, direct), store) in self.job.outputs.iter().zip(&self.job.prepared.stores) {
            if *direct || store.per_row != per_row {
                continue;
            }
            let (from, start, bytes) = (self.slots[store.slot as usize], output.start(tile), len * output.unit);
            // SAFETY: the slot holds `len` values, and this tile of the output is this thread's. Only a loaded tile
            // can be the output itself, and then nothing streams.
            unsafe {
                match (&output.walk, &self.streaming) {
                    (Some(walk), streaming) => walk.scatter(start, len, output.unit, from, streaming.as_ref()),
                    (None, Some(streaming)) if bytes >= 4 * LINE => streaming.copy(from, start as *mut u8, bytes),
                    (None, _) => ptr::copy(from, start as *mut u8, bytes),
                }
            }
        }
    }
}

/// Gives each slot its home, for tiles of `len` elements, after `spare` bytes. The uniform values are computed.
#[inline(always)]
pub fn set_up(
    prepared: &Prepared,
    len: usize,
    spare: usize,
    scalar: impl Fn(usize) -> Scalar,
    slots: &mut Slots,
) -> Scratch {
    let pitch = (len * prepared.widest).next_multiple_of(LINE);
    let cells = spare + prepared.registers * pitch;
    let scratch = Scratch::new(cells + prepared.cells * CELL);
    slots.extend(prepared.homes.iter().map(|home| {
        scratch.start().wrapping_add(match *home {
            Home::Register(number) => spare + number as usize * pitch,
            Home::Cell(number) => cells + number as usize * CELL,
        })
    }));
    let slots = &slots[..];
    let at = |slot: Slot| slots[slot as usize];
    for setup in &prepared.setup {
        // SAFETY: a uniform value has a cell of its own, and a filled slot a register.
        unsafe {
            match *setup {
                Setup::Scalar(number, to) => at(to).cast::<[u8; CELL]>().write(scalar(number).get()),
                Setup::Constant(constant, to) => at(to).cast::<[u8; CELL]>().write(constant.get()),
                Setup::Compute(kernel, to, [a, b, c]) => kernel(1, at(to), at(a), at(b), at(c)),
                Setup::Fill(grid, from, to) => grid.copy(1, len, at(from), at(to)),
            }
        }
    }
    scratch
}

/// The processor follows a plain sweep by itself, but not while it is busy with registers, nor across a jump.
#[inline]
fn plan_lookahead(job: &Job, tile: &Tile, next: &Tile, lookahead: &mut Lookahead) {
    let instructions = job.prepared.body.len();
    let inputs = job.inputs.iter().zip(&job.prepared.loads).filter(|(_, load)| !load.counts).map(|(input, _)| input);
    // A line must be fetched before it can be written, and a pooled buffer is seldom in cache.
    let outputs = job.outputs.iter().filter(|(_, direct)| *direct).map(|(output, _)| output);
    for operand in inputs.chain(outputs) {
        let span = |tile: &Tile| operand.walk.as_ref().map_or(operand.unit, Walk::dense_stride) * tile.len();
        let (start, gap) = (operand.start(next), operand.start(next) - operand.start(tile));
        if gap != 0 && (instructions >= BUSY_BODY || gap != span(tile) as isize) {
            let share = span(next).min(LONGEST_LOOKAHEAD).div_ceil(instructions.max(1));
            lookahead.push((start as usize, share.next_multiple_of(LINE)));
        }
    }
}

/// Takes a tile of `len` elements in rows of up to `columns`.
#[inline]
fn run_chain(chain: &Chain, slots: &[*mut u8], pitches: &[Option<isize>], len: usize, columns: usize) {
    let (rows, columns) = if columns < len { (len / columns, columns) } else { (1, len) };
    let place = |&Binding { slot, unit, is_per_row, .. }: &Binding| {
        let contiguous = if is_per_row { unit } else { columns * unit };
        [slots[slot as usize] as usize, pitches[slot as usize].map_or(contiguous, isize::cast_unsigned)]
    };
    // SAFETY: each slot holds a tile, in a register or as an operand's rows. A result has a register of its own, or
    // else an output that only the last chain writes if it is also an input.
    unsafe { chain.routine.run(rows, columns, chain.bindings.iter().map(place)) }
}

#[inline(always)]
pub fn execute(
    instruction: &Instruction,
    slots: &[*mut u8],
    tile: &Tile,
    reduce: &impl Fn(usize, *mut u8, [*const u8; 2]),
) {
    let (to, [a, b, c]) = (slots[instruction.to as usize], instruction.from.map(|slot| slots[slot as usize]));
    // SAFETY: `prepare` matched each kernel with slots of its types and level, and gave the result a place that no
    // argument has.
    unsafe {
        match instruction.action {
            Action::Elements(kernel) => kernel(tile.len(), to, a, b, c),
            Action::Rows(kernel) => kernel(tile.rows, to, a, b, c),
            Action::Reduce(number) => reduce(number, to, [a, b]),
            Action::Chain(_) => unreachable!("only the body of a loop has chains"),
            Action::Spread(unit) => {
                let sides = Sides { from: [unit as isize, 0], to: [(tile.depth * unit) as isize, unit as isize] };
                Grid::new(unit, tile.depth, sides).copy(tile.rows, tile.depth, a, to);
            }
        }
    }
}
