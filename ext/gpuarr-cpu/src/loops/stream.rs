//! Reductions whose rows take many tiles: long rows, columns and middle axes.
//!
//! Each element of a tile has a running state of its own. Short runs of tiles are absorbed into those, runs are merged
//! as a binary tree, and the states that belong to one row are then folded together in halves. Rows that are too few
//! to keep the threads busy are cut into parts, by a rule that looks at the plan alone.
//!
//! Where a tile is a stretch of one row, it is reduced in registers, and the row needs only one state.

use std::ops::Range;
use std::slice;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gpuarr_core::{Error, Result, blocking};
use smallvec::SmallVec;

use super::Job;
use super::machine::Machine;
use super::tiling::Tile;
use crate::kernels::reduce::Reducer;
use crate::memory::Scratch;
use crate::moves::cache::LINE;
use crate::threads;

/// The tiles that are absorbed one after another.
const RUN: usize = 32;
/// The same for stretches of a row, whose elements have already been through a few additions each.
const RUN_OF_STRETCHES: usize = 8;
/// The tasks to aim for, whatever the number of threads.
const TASKS: usize = 128;

/// The layout of a set of lanes: each reducer's planes, one after another.
struct Bank {
    /// Each reducer with the offset and pitch of its planes.
    members: SmallVec<[(Reducer, usize, usize); 4]>,
    bytes: usize,
}

/// A bank at an address that has room for it.
#[derive(Clone, Copy)]
struct States<'a>(&'a Bank, usize);

impl Bank {
    fn new(job: &Job, lanes: usize) -> Bank {
        let mut bank = Bank { members: SmallVec::new(), bytes: 0 };
        for &(reducer, _) in &job.prepared.reducers {
            let pitch = (lanes * reducer.planes[0]).next_multiple_of(LINE);
            bank.members.push((reducer, bank.bytes, pitch));
            bank.bytes += pitch * reducer.planes.len();
        }
        bank
    }
}

impl States<'_> {
    fn members(&self) -> impl Iterator<Item = (&Reducer, *mut u8, usize)> {
        self.0.members.iter().map(|(reducer, offset, pitch)| (reducer, (self.1 + offset) as *mut u8, *pitch))
    }

    /// # Safety
    /// Here and below, the lanes are among those of the bank, and no other thread uses them.
    unsafe fn clear(self, lanes: usize) {
        for (reducer, states, pitch) in self.members() {
            // SAFETY: the caller vouches for the lanes.
            unsafe { (reducer.clear)(lanes, states, states, pitch, ()) }
        }
    }

    unsafe fn seal(self, lanes: usize) {
        for (reducer, states, pitch) in self.members() {
            // SAFETY: the caller vouches for the lanes.
            reducer.seal.inspect(|seal| unsafe { seal(lanes, states, states, pitch, ()) });
        }
    }

    /// Merges into the first lanes those of `other` from `first` on, which are not the same ones.
    unsafe fn merge(self, other: States, first: usize, lanes: usize) {
        for ((reducer, states, pitch), (_, others, other_pitch)) in self.members().zip(other.members()) {
            // SAFETY: the caller vouches for the lanes.
            unsafe { (reducer.merge)(lanes, states, others, (pitch, other_pitch), first) }
        }
    }

    /// Folds `depth` groups of `width` lanes into the first.
    unsafe fn collapse(self, mut depth: usize, width: usize) {
        while depth > 1 {
            let kept = depth.div_ceil(2);
            // SAFETY: the upper half of the caller's lanes goes into the lower.
            unsafe { self.merge(self, kept * width, (depth - kept) * width) };
            depth = kept;
        }
    }

    /// Positions were absorbed as those of whole tiles: adds each lane's place in its tile.
    unsafe fn locate(self, depth: usize, width: usize) {
        for (_, states, _) in self.members().filter(|(reducer, ..)| reducer.locates) {
            // SAFETY: the first plane of such a reducer is its positions, and the caller vouches for the lanes.
            let positions = unsafe { slice::from_raw_parts_mut(states.cast::<i64>(), depth * width) };
            for (step, group) in positions.chunks_mut(width).enumerate().skip(1) {
                group.iter_mut().for_each(|position| *position += step as i64);
            }
        }
    }

    /// Whether the first lane's results are final, as that of `any?` is after one set bit.
    unsafe fn is_decided(self) -> bool {
        // SAFETY: the caller vouches for the lane.
        self.members().all(|(reducer, states, _)| reducer.verdict.is_some_and(|last| last == unsafe { states.read() }))
    }

    /// Stores the results of the tile's rows, which have a lane each.
    unsafe fn finish(self, machine: &mut Machine, tile: &Tile) {
        for (number, (reducer, states, pitch)) in self.members().enumerate() {
            // SAFETY: the caller vouches for the lanes.
            reducer.conclude.inspect(|conclude| unsafe { conclude(tile.rows, states, states, pitch, ()) });
            machine.take_results(number, states);
        }
        machine.run_epilogue(tile);
    }
}

pub fn run(job: &Job) -> Result<()> {
    let (blocks, steps) = (job.tiling.blocks(), job.tiling.steps());
    let rows = job.tiling.tile(0).rows;
    // Partial results are merged on one thread, so those of many rows must each stand for more work.
    // A part is a whole branch of the tree of runs, so cutting rows into parts leaves that tree as it is.
    let part_steps = steps.div_ceil(TASKS.div_ceil(blocks)).max(rows / RUN).max(RUN).next_power_of_two();
    let parts = steps.div_ceil(part_steps);
    let bank = Bank::new(job, if job.tiling.is_along_rows { 1 } else { job.tiling.len() });
    let stack_bytes = bank.bytes * ((part_steps / RUN_OF_STRETCHES).ilog2() as usize + 2);
    let part_bank = Bank::new(job, rows);
    let partials = (parts > 1).then(|| Scratch::new(blocks * parts * part_bank.bytes));
    let partials_start = partials.as_ref().map_or(0, |partials| partials.start() as usize);
    let partial = |number: usize| States(&part_bank, partials_start + number * part_bank.bytes);
    let blocks_per_task = (RUN / steps).max(1);
    let stopped = AtomicBool::new(false);

    threads::share((blocks * parts).div_ceil(blocks_per_task), job.nanos, &|tasks| {
        let mut machine = Machine::new(job, stack_bytes);
        let numbers = |task: usize| task * blocks_per_task..(blocks * parts).min((task + 1) * blocks_per_task);
        for number in tasks.flat_map(numbers) {
            let (block_start, first) = (number / parts * steps, number % parts * part_steps);
            let tiles = block_start + first..block_start + steps.min(first + part_steps);
            let block = job.tiling.tile(block_start);
            let Some(states) = reduce(job, &mut machine, &bank, &block, tiles) else {
                return stopped.store(true, Relaxed);
            };
            if parts == 1 {
                // SAFETY: the states are on this machine's own stack, and have a lane for each row.
                unsafe { states.finish(&mut machine, &block) };
                continue;
            }
            // SAFETY: this task alone has this partial result, which has a lane for each row.
            unsafe {
                partial(number).clear(block.rows);
                partial(number).merge(states, 0, block.rows);
            }
        }
    })?;
    if stopped.into_inner() {
        return Err(Error::Interrupted);
    }
    if parts > 1 {
        let mut machine = Machine::new(job, 0);
        for block in 0..blocks {
            let (tile, first) = (job.tiling.tile(block * steps), block * parts);
            for (into, other) in tree(parts) {
                // SAFETY: every task has ended, and left a lane for each row.
                unsafe { partial(first + into).merge(partial(first + other), 0, tile.rows) };
            }
            // SAFETY: as above.
            unsafe { partial(first).finish(&mut machine, &tile) };
        }
    }
    Ok(())
}

/// Reduces some tiles of the block that starts with `block` to one state per row, unless it is interrupted.
fn reduce<'b>(
    job: &Job,
    machine: &mut Machine,
    bank: &'b Bank,
    block: &Tile,
    tiles: Range<usize>,
) -> Option<States<'b>> {
    let takes_stretches = job.tiling.is_along_rows;
    let (depth, run_len) = if takes_stretches { (1, RUN_OF_STRETCHES) } else { (block.depth, RUN) };
    let (stack, lanes) = (machine.spare() as usize, depth * block.rows);
    let may_stop = lanes == 1 && job.prepared.stores.iter().all(|store| store.per_row);
    let level = |height: usize| States(bank, stack + height * bank.bytes);
    let mut tile = job.tiling.tile(tiles.start);
    let mut height = 0;
    let mut runs = tiles.len().div_ceil(run_len);
    // SAFETY: the stack is this machine's. It holds one level for each set bit in the count of runs so far, and one
    // for the run under way. A block's first tile is its largest.
    unsafe {
        for run in 1.. {
            if run % RUN == 0 && blocking::interrupted() {
                return None;
            }
            let states = level(height);
            states.clear(lanes);
            machine.point_at_states(|number| (states.1 + bank.members[number].1) as *mut u8);
            for _ in 0..run_len.min(tiles.len() - (run - 1) * run_len) {
                let (next, position) = (job.tiling.after(&tile), job.tiling.position(&tile));
                machine.run_body(&tile, &next, |number, _, elements| {
                    let (reducer, offset, pitch) = &bank.members[number];
                    let own = ((states.1 + offset) as *mut u8, *pitch);
                    reducer.absorb_tile(takes_stretches, tile.len(), own, elements, position);
                });
                if may_stop && states.is_decided() {
                    runs = run;
                    break;
                }
                tile = next;
            }
            if !takes_stretches {
                states.seal(lanes);
            }
            for _ in 0..if run == runs { height } else { run.trailing_zeros() as usize } {
                level(height - 1).merge(level(height), 0, lanes);
                height -= 1;
            }
            if run == runs {
                break;
            }
            height += 1;
        }
        level(0).locate(depth, block.rows);
        level(0).collapse(depth, block.rows);
    }
    Some(level(0))
}

/// Reduces a row that lies whole in a register, in the order that a stream of stretches of `stretch` elements takes.
///
/// # Safety
/// `from` has `len` elements, and `to` has room for a result.
pub unsafe fn reduce_in_stretches(reducer: &Reducer, to: *mut u8, from: *const u8, len: usize, stretch: usize) {
    const PITCH: usize = size_of::<u128>();
    let runs = len.div_ceil(stretch * RUN_OF_STRETCHES);
    let mut states: SmallVec<[[u128; 4]; 16]> = smallvec::smallvec![[0; 4]; runs];
    let first = states.as_mut_ptr();
    let state = |run: usize| first.wrapping_add(run).cast::<u8>();
    // SAFETY: a state has at most four planes, and the caller vouches for the row and the result.
    unsafe {
        (0..runs).for_each(|run| (reducer.clear)(1, state(run), state(run), PITCH, ()));
        for (number, start) in (0..len).step_by(stretch).enumerate() {
            let (own, elements) = (state(number / RUN_OF_STRETCHES), from.add(start * reducer.unit));
            (reducer.absorb_stretch)(stretch.min(len - start), own, elements, PITCH, start as i64);
        }
        tree(runs).for_each(|(into, other)| (reducer.merge)(1, state(into), state(other), (PITCH, PITCH), 0));
        reducer.conclude.inspect(|conclude| conclude(1, state(0), state(0), PITCH, ()));
        to.copy_from_nonoverlapping(state(0), reducer.planes[0]);
    }
}

/// The merges that gather `count` states into the first, as a binary tree.
fn tree(count: usize) -> impl Iterator<Item = (usize, usize)> {
    let gaps = (0..count.next_power_of_two().ilog2()).map(|level| 1 << level);
    gaps.flat_map(move |gap| (0..count - gap).step_by(2 * gap).map(move |into| (into, into + gap)))
}
