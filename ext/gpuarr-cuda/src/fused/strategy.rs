//! Picks a loop's skeleton, and how much each thread takes on. The numbers were tuned on an H100.

use gpuarr_core::buffer::ALIGNMENT;
use gpuarr_core::plan::Order;

use super::grouping::{
    HELD_ELEMENTS, LARGE_SIZE, MOST_COLUMNS, MOST_THREADS, STREAM_BYTES, STREAM_OCCUPANCY, STREAM_THREADS, Turn,
};
use super::nest::{Nest, Operand, Role};

const MAP_THREADS: usize = 128;

/// The cost of all the copies of a program in one kernel, which NVRTC gets through in about a tenth of a second.
const COMPILE_BUDGET: usize = 400;
/// Past this cost for all that a thread holds of a row, that is held in local memory and the program appears once. Such
/// a kernel compiles sooner, but takes eight times as long.
const COSTLIEST_UNROLLED: usize = 4096;

/// What a thread of a map should have on its way from memory, to keep the bus busy.
const MAP_BYTES: usize = 32;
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

/// How many of a thread's 64 registers its tallies may take, and how many are worth spending on wider loads across rows.
const TALLY_REGISTERS: usize = 24;
const COLUMN_REGISTERS: usize = 12;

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
    /// It means nothing to a map.
    pub turn: Turn,
}

const NO_TURN: Turn = Turn { run: 1, held: 1, columns: 1, is_whole_row: false };

fn floor_power_of_two(value: usize) -> usize {
    1 << value.max(1).ilog2()
}

/// For a loop whose memory runs along `axis`.
pub fn choose(nest: &Nest, axis: usize) -> Strategy {
    let chooser =
        Chooser { nest, axis, len: nest.shape()[axis], copies: floor_power_of_two(COMPILE_BUDGET / nest.cost) };
    if nest.reductions == 0 {
        let cross = (nest.size() >= LARGE_SIZE).then(|| nest.cross_axis()).flatten();
        return cross.map_or_else(|| chooser.map(), |cross| chooser.tiled(cross));
    }
    // A reduction that is exact may take any order, and takes the same as others where that is in registers.
    let widest = chooser.loads().map(|load| load.dtype.size()).max().unwrap_or(size_of::<usize>());
    let turn =
        Turn::ordered(nest.rows(), nest.order.unwrap_or(Order { unit: widest, line: nest.rows().line, unrolled: 1 }));
    let suits_registers = turn.is_whole_row
        && nest.kept + 1 == nest.rank
        && nest.size() >= LARGE_SIZE
        && chooser.copies >= HELD_ELEMENTS / 2;
    if nest.has_several_passes || suits_registers && (nest.order.is_some() || chooser.len <= SHORT_ROW) {
        chooser.resident(turn)
    } else {
        chooser.stream(nest.order.map(|_| turn))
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
        Strategy { skeleton: Skeleton::Map, width, batch, threads: MAP_THREADS, turn: NO_TURN }
    }

    fn tiled(&self, cross: usize) -> Strategy {
        if self.turns_packs(cross) {
            let skeleton = Skeleton::Tiled { cross: cross as u8, side: PACKED_SQUARE as u8 };
            return Strategy { skeleton, width: TILED_WIDTH, batch: 1, threads: PACKED_SQUARE.pow(2), turn: NO_TURN };
        }
        let (nest, batch) = (self.nest, self.batch(TILED_BYTES, 1, TILED_BATCH));
        let is_roomy = self.len.min(nest.shape()[cross]) >= 4 * WIDEST_SQUARE
            && nest.operands.iter().all(|operand| operand.dtype.size() <= WIDEST_SQUARE_ELEMENT);
        let widest = if is_roomy { WIDEST_SQUARE } else { WIDEST_SQUARE / 2 };
        let side = widest.min(floor_power_of_two((batch * TILED_THREADS).isqrt()));
        let skeleton = Skeleton::Tiled { cross: cross as u8, side: side as u8 };
        Strategy { skeleton, width: 1, batch, threads: side * side / batch, turn: NO_TURN }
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

    fn stream(&self, turn: Option<Turn>) -> Strategy {
        let (nest, across) = (self.nest, self.axis < self.nest.kept);
        // Across rows, each element of an item has tallies of its own.
        let columns = floor_power_of_two(COLUMN_REGISTERS / nest.tally_registers).min(MOST_COLUMNS);
        let widest = if across { columns } else { turn.map_or(usize::MAX, |turn| turn.run.into()) };
        let width = self.packed_width(self.copies.min(widest));
        let tallies = nest.tally_registers * if across { width } else { 1 };
        let is_heavy = tallies > TALLY_REGISTERS || nest.operands.len() > 8 || self.copies < 4;
        let most = turn.filter(|turn| turn.is_whole_row).map_or(STREAM_BATCH, |turn| usize::from(turn.held) / width);
        let batch = self.batch(STREAM_BYTES, width, most);
        let (run, columns) = if across { (1, width) } else { (width, 1) };
        let turn = turn.unwrap_or(Turn::streaming(run, run * batch, columns));
        let threads = self.threads(turn);
        let blocks = (STREAM_OCCUPANCY / threads / if is_heavy { 2 } else { 1 }).max(1) as u8;
        Strategy { skeleton: Skeleton::Stream { blocks }, width, batch, threads, turn }
    }

    fn resident(&self, turn: Turn) -> Strategy {
        let (nest, len) = (self.nest, self.len);
        let is_short = len <= SHORT_ROW && nest.size() >= LARGE_SIZE;
        let unrolled = nest.cost * usize::from(turn.held) <= COSTLIEST_UNROLLED;
        let width = if unrolled { self.packed_width(turn.run.into()) } else { 1 };
        let (last_kept, is_shared) = (nest.kept - 1, |load: &&Operand| load.strides[0] == 0);
        let shared_bytes: usize = self.loads().filter(is_shared).map(|load| load.dtype.size()).sum();
        let pairs = !nest.has_several_passes
            && is_short
            && last_kept > 0
            && shared_bytes > 0
            && self.loads().all(|load| is_shared(&load) || load.strides[last_kept] == 0);
        let held = usize::from(turn.held);
        let (held, rows) = match () {
            _ if is_short && len <= LONGEST_VECTOR => (len, MANY_ROWS),
            _ if pairs => (held, MANY_ROWS),
            _ if nest.has_several_passes || self.loaded_bytes() * held >= STREAM_BYTES => (held, 1),
            _ => (held, FEW_ROWS),
        };
        // A pair's program is little more than arithmetic on registers, which compiles quickly.
        let room = if pairs { (2 * self.copies).min(SHARED_BYTES / shared_bytes) } else { self.copies };
        let threads = self.threads(turn);
        let rows = if threads > STREAM_THREADS { 1 } else { rows.min(floor_power_of_two(room / held)) as u8 };
        let skeleton = Skeleton::Resident { rows, pairs, unrolled };
        Strategy { skeleton, width, batch: held.div_ceil(width), threads, turn }
    }

    fn threads(&self, turn: Turn) -> usize {
        let is_wide = turn.is_whole_row && turn.lanes_holding(self.nest.rows().len) > STREAM_THREADS;
        if is_wide { MOST_THREADS } else { STREAM_THREADS }
    }

    fn loads(&self) -> impl Iterator<Item = &Operand> {
        self.nest.operands.iter().filter(|operand| operand.role == Role::Load)
    }

    /// For each element. What is broadcast is cached, and does not count.
    fn loaded_bytes(&self) -> usize {
        let is_whole =
            |load: &&Operand| self.nest.shape().iter().zip(load.strides).all(|(&len, by)| len == 1 || by != 0);
        self.loads().filter(is_whole).map(|operand| operand.dtype.size()).sum::<usize>() + self.nest.gathered_bytes
    }

    /// The items, up to `most`, whose loads add up to `bytes`.
    fn batch(&self, bytes: usize, width: usize, most: usize) -> usize {
        let loaded = self.loaded_bytes() * width;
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
        // Neighbouring threads should gather neighbouring elements.
        let mostly_gathers = nest.gathers >= moving().count().max(2);
        if nest.size() >= LARGE_SIZE
            && fits
            && !mostly_gathers
            && moving().all(|operand| operand.is_packed(axis, width))
        {
            width
        } else {
            1
        }
    }
}
