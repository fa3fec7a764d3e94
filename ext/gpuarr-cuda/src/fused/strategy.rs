//! Picks a loop's skeleton, and how much each thread takes on. The numbers were tuned on an H100.

use gpuarr_core::buffer::ALIGNMENT;

use super::nest::{Nest, Operand, Role};

/// The elements of a row that a thread holds in registers.
const HELD_ELEMENTS: usize = 16;
const MOST_THREADS: usize = 1024;
pub const LONGEST_ROW: usize = HELD_ELEMENTS * MOST_THREADS;

const MAP_THREADS: usize = 128;
const STREAM_THREADS: usize = 256;
const RESIDENT_THREADS: usize = 256;

/// The cost of all the copies of a program in one kernel, which NVRTC gets through in about a tenth of a second.
const COMPILE_BUDGET: usize = 400;
/// Past this cost a row is held in local memory, and its program appears once.
const COSTLIEST_UNROLLED: usize = 64;
/// A smaller loop takes no longer than its launch, so one kernel serves all its sizes and offsets.
pub const LARGE_SIZE: usize = 1 << 15;

/// What a thread should have on its way from memory, to keep the bus busy. A reduction runs half as many threads.
const MAP_BYTES: usize = 32;
const STREAM_BYTES: usize = 64;
/// Each item of a batch needs registers for its addresses.
const MAP_BATCH: usize = 4;
const STREAM_BATCH: usize = 16;
/// Single narrow elements need more of them.
const UNPACKED_BATCH: usize = 8;

/// A tiled map mostly moves single elements, and waits for all of a square's before it goes on.
const TILED_BYTES: usize = 64;
const TILED_BATCH: usize = 8;
const TILED_THREADS: usize = 512;
/// Long lines waste fewer sectors where rows are not aligned. Wider elements would not fit in shared memory.
const WIDEST_SQUARE: usize = 64;
const WIDEST_SQUARE_ELEMENT: usize = 8;
/// Elements of up to this many bytes are turned in packs, a small square of them to each thread.
pub const WIDEST_PACKED_ELEMENT: usize = 2;
const TILED_WIDTH: usize = 4;
const PACKED_SQUARE: usize = 16;

/// The threads that a reduction keeps on a multiprocessor, which leaves each 64 registers.
const STREAM_OCCUPANCY: usize = 1024;
/// How many of those its tallies may take, and how many are worth spending on wider loads across rows.
const TALLY_REGISTERS: usize = 24;
const COLUMN_REGISTERS: usize = 12;
/// Tallies with more registers than this take long to join, so fewer lanes should share a row.
const LIGHT_TALLIES: usize = 8;

/// A row of up to this many elements is reduced from registers even in one pass.
const SHORT_ROW: usize = 256;
/// A vector up to this long gets a kernel for its exact length.
const LONGEST_VECTOR: usize = 4;
/// The rows that a thread has in hand at once, when one has too few loads or others can use them too.
const FEW_ROWS: usize = 2;
const MANY_ROWS: usize = 4;
/// The registers that a thread may fill with what its turns share.
const SHARED_BYTES: usize = 256;

/// The fields are explained in `kernels/tiled.cuh`, `stream.cuh` and `resident.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Skeleton {
    Map,
    Tiled { cross: u8, side: u8 },
    Stream { blocks: u8 },
    Resident { rows: u8, pairs: bool, unrolled: bool },
}

impl Skeleton {
    pub fn reduces(self) -> bool {
        matches!(self, Skeleton::Stream { .. } | Skeleton::Resident { .. })
    }
}

pub struct Strategy {
    pub skeleton: Skeleton,
    pub width: usize,
    pub batch: usize,
    pub threads: usize,
}

fn floor_power_of_two(value: usize) -> usize {
    1 << value.max(1).ilog2()
}

/// For a loop whose memory runs along `axis`.
pub fn choose(nest: &Nest, axis: usize) -> Strategy {
    let chooser =
        Chooser { nest, axis, len: nest.shape()[axis], copies: floor_power_of_two(COMPILE_BUDGET / nest.cost) };
    if nest.reductions == 0 {
        let cross = (nest.size() >= LARGE_SIZE).then(|| nest.cross_axis()).flatten();
        cross.map_or_else(|| chooser.map(), |cross| chooser.tiled(cross))
    } else if nest.has_several_passes || chooser.has_many_short_rows() && chooser.copies >= HELD_ELEMENTS / 2 {
        chooser.resident()
    } else {
        chooser.stream()
    }
}

struct Chooser<'a> {
    nest: &'a Nest,
    axis: usize,
    len: usize,
    /// How often the program may be repeated in the kernel.
    copies: usize,
}

impl Chooser<'_> {
    fn map(&self) -> Strategy {
        let width = self.packed_width(self.copies);
        let is_unpacked = width == 1 && self.nest.size() >= LARGE_SIZE && self.loads().any(|it| it.dtype.size() < 4);
        let batch = self.batch(MAP_BYTES, width, if is_unpacked { UNPACKED_BATCH } else { MAP_BATCH });
        Strategy { skeleton: Skeleton::Map, width, batch, threads: MAP_THREADS }
    }

    fn tiled(&self, cross: usize) -> Strategy {
        if self.turns_packs(cross) {
            let skeleton = Skeleton::Tiled { cross: cross as u8, side: PACKED_SQUARE as u8 };
            return Strategy { skeleton, width: TILED_WIDTH, batch: 1, threads: PACKED_SQUARE.pow(2) };
        }
        let (nest, batch) = (self.nest, self.batch(TILED_BYTES, 1, TILED_BATCH));
        let is_roomy = self.len.min(nest.shape()[cross]) >= 4 * WIDEST_SQUARE
            && nest.operands.iter().all(|operand| operand.dtype.size() <= WIDEST_SQUARE_ELEMENT);
        let widest = if is_roomy { WIDEST_SQUARE } else { WIDEST_SQUARE / 2 };
        let side = widest.min(floor_power_of_two((batch * TILED_THREADS).isqrt()));
        let skeleton = Skeleton::Tiled { cross: cross as u8, side: side as u8 };
        Strategy { skeleton, width: 1, batch, threads: side * side / batch }
    }

    fn turns_packs(&self, cross: usize) -> bool {
        let Chooser { nest, axis, len, copies } = *self;
        let fits = |len: usize| len.is_multiple_of(TILED_WIDTH) && len >= TILED_WIDTH * PACKED_SQUARE;
        let mut moving = nest.operands.iter().filter(|operand| operand.is_streamed() && operand.strides[axis] != 0);
        (fits(len) && fits(nest.shape()[cross]) && copies >= TILED_WIDTH.pow(2))
            && moving.all(|operand| {
                let along = if operand.is_crosswise(cross, axis) { cross } else { axis };
                operand.dtype.size() <= WIDEST_PACKED_ELEMENT && operand.is_packed(along, TILED_WIDTH)
            })
    }

    fn stream(&self) -> Strategy {
        let (nest, across) = (self.nest, self.axis < self.nest.kept);
        // Across rows, each element of an item has tallies of its own.
        let columns = floor_power_of_two(COLUMN_REGISTERS / nest.tally_registers).min(4);
        let width = self.packed_width(if across { self.copies.min(columns) } else { self.copies });
        let tallies = nest.tally_registers * if across { width } else { 1 };
        let is_heavy = tallies > TALLY_REGISTERS || nest.operands.len() > 8 || self.copies < 4;
        let blocks = (STREAM_OCCUPANCY / STREAM_THREADS / if is_heavy { 2 } else { 1 }) as u8;
        let batch = self.batch(STREAM_BYTES, width, STREAM_BATCH);
        Strategy { skeleton: Skeleton::Stream { blocks }, width, batch, threads: STREAM_THREADS }
    }

    fn resident(&self) -> Strategy {
        let (nest, len, is_short) = (self.nest, self.len, self.has_many_short_rows());
        let unrolled = nest.cost <= COSTLIEST_UNROLLED;
        let width = if unrolled { self.packed_width(len.next_power_of_two().min(8)) } else { 1 };
        let (last_kept, is_shared) = (nest.kept - 1, |load: &&Operand| load.strides[0] == 0);
        let shared_bytes: usize = self.loads().filter(is_shared).map(|load| load.dtype.size()).sum();
        let pairs = !nest.has_several_passes
            && last_kept > 0
            && shared_bytes > 0
            && self.loads().all(|load| is_shared(&load) || load.strides[last_kept] == 0);
        let is_light = nest.tally_registers <= LIGHT_TALLIES && len <= HELD_ELEMENTS / 2 * RESIDENT_THREADS;
        // A thread that takes many elements one by one leaves its neighbours' far apart in memory.
        let (held, rows) = match (nest.has_several_passes, width > 1) {
            _ if is_short && len <= LONGEST_VECTOR => (len, MANY_ROWS),
            (true, false) if is_short => (HELD_ELEMENTS / 4, FEW_ROWS),
            (true, _) => (if is_light { HELD_ELEMENTS / 2 } else { HELD_ELEMENTS }, 1),
            (false, packed) => (HELD_ELEMENTS / if packed { 1 } else { 2 }, if pairs { MANY_ROWS } else { 1 }),
        };
        // A pair's program is little more than arithmetic on registers, which compiles quickly.
        let room = if pairs { (2 * self.copies).min(SHARED_BYTES / shared_bytes) } else { self.copies };
        let rows = rows.min(floor_power_of_two(room / held)) as u8;
        let skeleton = Skeleton::Resident { rows, pairs, unrolled };
        let threads = if len > held * RESIDENT_THREADS { MOST_THREADS } else { RESIDENT_THREADS };
        Strategy { skeleton, width, batch: held.div_ceil(width), threads }
    }

    fn loads(&self) -> impl Iterator<Item = &Operand> {
        self.nest.operands.iter().filter(|operand| operand.role == Role::Load)
    }

    fn has_many_short_rows(&self) -> bool {
        self.axis == self.nest.kept && self.len <= SHORT_ROW && self.nest.size() >= LARGE_SIZE
    }

    /// The items, up to `most`, whose loads add up to `bytes`. What is broadcast is cached, and does not count.
    fn batch(&self, bytes: usize, width: usize, most: usize) -> usize {
        let is_whole =
            |load: &&Operand| self.nest.shape().iter().zip(load.strides).all(|(&len, by)| len == 1 || by != 0);
        let loaded: usize = self.loads().filter(is_whole).map(|operand| operand.dtype.size() * width).sum();
        bytes.div_ceil(loaded.max(1)).next_power_of_two().min(most).min(self.copies / width).max(1)
    }

    /// The elements of a 16-byte access, up to `most`, if every operand allows such accesses. Else 1.
    fn packed_width(&self, most: usize) -> usize {
        let Chooser { nest, axis, len, .. } = *self;
        let moving =
            || nest.operands.iter().filter(|operand| operand.role != Role::Offset && operand.strides[axis] != 0);
        let widest = moving().filter(|operand| operand.is_streamed()).map(|operand| operand.dtype.size()).max();
        let width = (ALIGNMENT / widest.unwrap_or(ALIGNMENT)).min(most);
        // Positions count through whole items, so only the very last item of a row may be cut short.
        let fits = len.is_multiple_of(width) || len > width && axis <= nest.kept;
        if nest.size() >= LARGE_SIZE && fits && moving().all(|operand| operand.is_packed(axis, width)) {
            width
        } else {
            1
        }
    }
}
