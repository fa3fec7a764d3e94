//! Everything about a loop's layout that its kernel's source depends on. Sizes and offsets only pick among a few classes.

use gpuarr_core::buffer::ALIGNMENT;
use smallvec::SmallVec;

use super::nest::{Nest, Operand, Role};
use crate::index::{Indexing, moving_axes, reach};

/// The elements of a row that a thread holds over several passes.
const HELD_ELEMENTS: usize = 16;
const MOST_THREADS: usize = 1024;
pub const LONGEST_ROW: usize = HELD_ELEMENTS * MOST_THREADS;

const MAP_THREADS: usize = 256;
const STREAM_THREADS: usize = 256;
const RESIDENT_THREADS: usize = 256;

/// The cost of all the copies of a program in one kernel, which NVRTC gets through in about a tenth of a second.
const COMPILE_BUDGET: usize = 400;
/// Past this cost a row is held in local memory, and its program appears once.
const COSTLIEST_UNROLLED: usize = 64;
/// A smaller loop takes no longer than its launch, so one kernel serves all its sizes and offsets.
const LARGE_SIZE: usize = 1 << 15;
/// What a thread should have on its way from memory, to keep the bus busy. A reduction runs half as many threads.
const MAP_BYTES: usize = 32;
const STREAM_BYTES: usize = 64;
/// Each item of a batch needs registers for its addresses.
const MAP_BATCH: usize = 4;
const STREAM_BATCH: usize = 8;
/// The threads that a reduction keeps on a multiprocessor, with 64 registers each, and how many of those tallies may take.
const STREAM_OCCUPANCY: usize = 1024;
const TALLY_REGISTERS: usize = 24;
const COLUMN_REGISTERS: usize = 24;
/// A vector up to this long gets a kernel for its exact length.
const LONGEST_VECTOR: usize = 4;
/// The most rows that a thread has in hand at once.
const VECTOR_ROWS: usize = 4;
const SHARING_ROWS: usize = 2;
/// A row of up to this many elements is reduced from registers even in one pass.
const SHORT_ROW: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Skeleton {
    Map,
    /// `blocks` of them fit on a multiprocessor.
    Stream {
        blocks: u8,
    },
    /// With `shares_inputs`, inputs that do not move along the first axis are loaded once for many rows.
    Resident {
        rows: u8,
        unrolled: bool,
        shares_inputs: bool,
    },
}

/// The names are those of `kernels/nest.cuh`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Class {
    pub skeleton: Skeleton,
    pub indexing: Indexing,
    pub rank: u8,
    pub kept: u8,
    axis: u8,
    pub width: u8,
    pub ragged: bool,
    pub batch: u8,
    pub threads: u16,
    /// The axes along which each operand moves.
    pub moving: SmallVec<[u8; 16]>,
}

fn floor_power_of_two(value: usize) -> usize {
    1 << value.max(1).ilog2()
}

impl Class {
    pub fn of(nest: &Nest) -> Class {
        let axis = nest.memory_axis();
        let (size, len, across) = (nest.size(), nest.shape()[axis], axis < nest.kept);
        let in_memory = || nest.operands.iter().filter(|operand| operand.role != Role::Offset);
        let reaches = in_memory().map(|operand| reach(nest.shape(), &operand.strides, operand.dtype.size()));
        let moving = |operand: &Operand| if operand.role == Role::Offset { 0 } else { moving_axes(&operand.strides) };
        let copies = floor_power_of_two(COMPILE_BUDGET / nest.cost);
        let loads = || nest.operands.iter().filter(|operand| operand.role == Role::Load);
        let batch_for = |bytes: usize, width: usize, most: usize| {
            // What is broadcast comes from a cache.
            let is_whole =
                |operand: &&Operand| nest.shape().iter().zip(operand.strides).all(|(&n, s)| n == 1 || s != 0);
            let loaded: usize = loads().filter(is_whole).map(|operand| operand.dtype.size() * width).sum();
            bytes.div_ceil(loaded.max(1)).next_power_of_two().min(most).min(copies / width).max(1)
        };

        let is_short = !across && nest.rank == nest.kept + 1 && len <= SHORT_ROW && size >= LARGE_SIZE;
        let (skeleton, width, batch, threads) = if nest.reductions == 0 {
            let width = packed_width(nest, axis, copies);
            (Skeleton::Map, width, batch_for(MAP_BYTES, width, MAP_BATCH), MAP_THREADS)
        } else if nest.has_several_passes || is_short && copies >= HELD_ELEMENTS / 2 {
            let unrolled = nest.cost <= COSTLIEST_UNROLLED;
            let shares_inputs = !nest.has_several_passes && loads().any(|operand| operand.strides[0] == 0);
            let width = if unrolled { packed_width(nest, axis, len.next_power_of_two().min(8)) } else { 1 };
            // Lanes that read far apart, one element each, would cost more in the cache than they save in shuffles.
            let held = if nest.has_several_passes || width > 1 { HELD_ELEMENTS } else { HELD_ELEMENTS / 2 };
            let (held, rows) = match len {
                ..=LONGEST_VECTOR if is_short => (len, VECTOR_ROWS),
                _ => (held, if shares_inputs { SHARING_ROWS } else { 1 }),
            };
            let rows = rows.min(floor_power_of_two(copies / held)) as u8;
            let threads = if len > held * RESIDENT_THREADS { MOST_THREADS } else { RESIDENT_THREADS };
            (Skeleton::Resident { rows, unrolled, shares_inputs }, width, held.div_ceil(width), threads)
        } else {
            // Across rows, each element of an item has tallies of its own.
            let columns = floor_power_of_two(COLUMN_REGISTERS / nest.tally_registers).min(4);
            let width = packed_width(nest, axis, if across { copies.min(columns) } else { copies });
            let tallies = nest.tally_registers * if across { width } else { 1 };
            let is_heavy = tallies > TALLY_REGISTERS || nest.operands.len() > 8 || copies < 4;
            let threads = if is_heavy { STREAM_OCCUPANCY / 2 } else { STREAM_OCCUPANCY };
            let skeleton = Skeleton::Stream { blocks: (threads / STREAM_THREADS) as u8 };
            (skeleton, width, batch_for(STREAM_BYTES, width, STREAM_BATCH), STREAM_THREADS)
        };
        Class {
            skeleton,
            indexing: Indexing::holding(reaches.fold(size, usize::max)),
            rank: nest.rank as u8,
            kept: nest.kept as u8,
            axis: axis as u8,
            width: width as u8,
            ragged: !len.is_multiple_of(width),
            batch: batch as u8,
            threads: threads as u16,
            moving: nest.operands.iter().map(|operand| moving(operand) as u8).collect(),
        }
    }

    pub fn axis(&self) -> usize {
        self.axis.into()
    }

    /// Whether memory runs across the rows.
    pub fn is_across(&self) -> bool {
        self.axis < self.kept
    }

    /// The elements that an item has of the operand at this position.
    pub fn width_of(&self, position: usize) -> usize {
        if self.moving[position] >> self.axis & 1 == 1 { self.width.into() } else { 1 }
    }

    /// The loop's shape, in items.
    pub fn shape(&self, nest: &Nest) -> impl Iterator<Item = usize> {
        let items = |(axis, &len): (usize, &usize)| {
            if axis == self.axis() { (len + usize::from(self.width) - 1) >> self.width.trailing_zeros() } else { len }
        };
        nest.shape().iter().enumerate().map(items)
    }

    /// The items on the kept axes, and on the reduced ones.
    pub fn items(&self, nest: &Nest) -> (usize, usize) {
        (self.shape(nest).take(nest.kept).product(), self.shape(nest).skip(nest.kept).product())
    }
}

/// The elements of a 16-byte access, up to `most`, if every operand allows such accesses along `axis`. Else 1.
fn packed_width(nest: &Nest, axis: usize, most: usize) -> usize {
    let moving = || nest.operands.iter().filter(|operand| operand.role != Role::Offset && operand.strides[axis] != 0);
    let widest = moving().filter(|operand| operand.is_streamed()).map(|operand| operand.dtype.size()).max();
    let width = (ALIGNMENT / widest.unwrap_or(ALIGNMENT)).min(most);
    let is_packed = |operand: &Operand| {
        let bytes = (operand.dtype.size() * width) as isize;
        let aligned = |(other, &stride): (usize, &isize)| other == axis || stride & (bytes - 1) == 0;
        operand.strides[axis] == operand.dtype.size() as isize
            && operand.offset & (bytes.min(ALIGNMENT as isize) - 1) == 0
            && operand.strides.iter().enumerate().all(aligned)
    };
    // Positions count through whole items, except for the last of a row.
    let len = nest.shape()[axis];
    let fits = len.is_multiple_of(width) || len > width && axis <= nest.kept;
    if nest.size() >= LARGE_SIZE && fits && moving().all(is_packed) { width } else { 1 }
}
