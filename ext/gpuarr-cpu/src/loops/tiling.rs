//! Cuts a loop's index space into tiles.
//!
//! A tile is a box: whole along the innermost axes, a stretch of the next, and one step of all others. So it spans
//! rows when they are short, and whether an operand is contiguous over it is the same for every tile. Tiles are
//! numbered in row-major order, which puts those that feed the same reductions next to each other.
//!
//! A stream's tiles decide the order of its additions, so where that matters they follow from its shape and its
//! [`Order`] alone.
//!
//! A map with a transposed input has *turned* tiles instead: a stretch of that input's own axis by one of the last.

use std::ops::RangeInclusive;

use gpuarr_core::backend::SMALL;
use gpuarr_core::ndloop::tiled_axis;
use gpuarr_core::plan::{Loop, MAX_LOOP_RANK, Order};

use super::prepare::Prepared;
use crate::moves::cache::STREAMED_BYTES;

/// One number per axis. A loop of lower rank is padded in front.
pub type Axes<T = usize> = [T; MAX_LOOP_RANK];

/// The part of an L1 cache that registers may take.
const REGISTER_FILE_BYTES: usize = 32 << 10;
/// One in this many idle registers counts towards that, since the tiles at a seam are gathered into them.
const IDLE_SHARE: usize = 4;
/// The bytes in a register. Larger tiles leave the memory bus idle for longer, and smaller ones pay more for calls.
const TILE_BYTES: RangeInclusive<usize> = 2048..=4096;
/// A stream down wide columns jumps after every tile, so it takes longer ones. So do turned tiles, and
/// bytes, whose steps are over so soon.
const WIDE_TILE_BYTES: usize = 16 << 10;
/// Rows up to this long are reduced within one tile.
pub const WHOLE_ROW: usize = 4096;
/// Beside the elements of rows this long, the values that there is one of for each row take no room to speak of.
const LONG_ROW: usize = 16;
/// Fewer elements than this do not pay for clearing and collapsing a stream's states.
const SHORTEST_STREAM: usize = 256;

/// The side of the squares that are transposed in vector registers.
const SQUARE: usize = 16;
/// A turned tile's rows are written one by one, so they gain more from their length than its columns do.
const TURNED_ROW_BYTES: usize = 512;

pub fn padded<T: Copy>(values: &[T], filler: T) -> Axes<T> {
    std::array::from_fn(|axis| (axis + values.len()).checked_sub(MAX_LOOP_RANK).map_or(filler, |axis| values[axis]))
}

pub struct Tiling {
    shape: Axes,
    /// The axes from this one on are reduced.
    pub first_reduced: usize,
    /// A full tile's length on each axis.
    pub extents: Axes,
    /// The axes in the order that a tile's elements lie in a register, outermost first.
    pub order: Axes,
    /// The tiles along each axis.
    trips: Axes,
    /// Whether a row is spread over a stream of tiles, whose outer axes are the reduced ones. Otherwise each tile
    /// holds whole rows.
    pub streams: bool,
    /// Whether each tile of a stream is a stretch of one row.
    pub is_along_rows: bool,
}

/// A tile's place in the loop.
#[derive(Clone, Copy)]
pub struct Tile {
    /// The index of its first element.
    pub index: Axes,
    /// How many rows it touches.
    pub rows: usize,
    /// How many elements it has of each.
    pub depth: usize,
}

impl Tile {
    pub fn len(&self) -> usize {
        self.rows * self.depth
    }
}

impl Tiling {
    /// `compiled` is the same program with chains, if those are to take its place.
    pub fn new(plan: &Loop, prepared: &Prepared, compiled: Option<&Prepared>) -> Tiling {
        let shape = padded(&plan.shape, 1);
        let first_reduced = MAX_LOOP_RANK - plan.reduced;
        let mut order: Axes = std::array::from_fn(|axis| axis);
        if let Some((axis, [height, width])) = turned(plan, prepared) {
            let mut extents = [1; MAX_LOOP_RANK];
            (extents[axis + MAX_LOOP_RANK - plan.shape.len()], extents[MAX_LOOP_RANK - 1]) = (height, width);
            let trips = std::array::from_fn(|axis| shape[axis].div_ceil(extents[axis]));
            return Tiling { shape, first_reduced, extents, order, trips, streams: false, is_along_rows: false };
        }
        let mut largest = *TILE_BYTES.end();
        let row: usize = shape[first_reduced..].iter().product();
        let (mut outer, mut width) = (0, 1);
        let (mut streams, mut is_along_rows) = (false, row >= LONG_ROW);
        if plan.reduced > 0 && !prepared.several_passes && shape.iter().product::<usize>() > SMALL {
            let width_of = |inner: usize| shape[first_reduced - inner..first_reduced].iter().product::<usize>();
            let inner = match plan.order {
                Some(order) => (0..first_reduced).take_while(|&inner| width_of(inner) < order.line).count(),
                None => Tiling::kept_axes_inside(plan, prepared),
            };
            width = width_of(inner);
            streams = if width > 1 { width * row >= SHORTEST_STREAM } else { row > WHOLE_ROW };
            if streams {
                largest = if width * prepared.widest > largest { WIDE_TILE_BYTES } else { largest };
                (outer, is_along_rows) = (first_reduced - inner, width == 1);
                order[outer..].rotate_left(inner);
            }
        }
        // A body of one step keeps the bus busy by itself.
        let Prepared { body, registers, idle_registers, .. } = compiled.unwrap_or(prepared);
        // Results that go around the caches are copied out tile by tile, and nothing is fetched meanwhile.
        let is_cached = shape.iter().product::<usize>() <= STREAMED_BYTES / 2 / prepared.widest;
        if body.len() == 1 && (compiled.is_some() && is_cached || plan.reduced > 0 && !streams) {
            largest = WIDE_TILE_BYTES;
        }
        let planes: usize = prepared.reducers.iter().map(|(reducer, _)| reducer.planes.len() - 1).sum();
        let share: usize = 1
            << (REGISTER_FILE_BYTES / (registers - idle_registers + idle_registers / IDLE_SHARE + planes).max(1))
                .max(1)
                .ilog2();
        let widest = if is_along_rows { prepared.widest_element } else { prepared.widest };
        let tile = share.clamp(*TILE_BYTES.start(), if widest == 1 { WIDE_TILE_BYTES } else { largest }) / widest;
        let fixed = plan.order.filter(|_| streams).map(ordered_room);
        // Tiles that are one element deep add up each row in the same order, however wide they are.
        let is_one_deep = fixed.is_some_and(|room| 2 * width > room);
        let room = fixed.filter(|_| !is_one_deep).unwrap_or(if streams { tile } else { tile.max(row) });
        let (mut extents, mut trips, mut len) = ([1; MAX_LOOP_RANK], shape, 1);
        for &axis in order[outer..].iter().rev().take_while(|&&axis| !(is_one_deep && axis >= first_reduced)) {
            if len * shape[axis] > room {
                extents[axis] = if streams && len == 1 { piece(shape[axis], room) } else { stretch(len, room) };
                extents[axis] = extents[axis].min(shape[axis]);
                trips[axis] = shape[axis].div_ceil(extents[axis]);
                break;
            }
            (extents[axis], trips[axis]) = (shape[axis], 1);
            len *= shape[axis];
        }
        Tiling { shape, first_reduced, extents, order, trips, streams, is_along_rows }
    }

    /// How many of the last kept axes take shorter steps through memory than the last reduced one.
    fn kept_axes_inside(plan: &Loop, prepared: &Prepared) -> usize {
        let inputs = prepared.loads.iter().filter(|load| !load.counts).map(|load| &plan.inputs[load.input]);
        let outputs = plan.outputs.iter().zip(&prepared.stores).filter(|(_, store)| !store.per_row);
        let operands = inputs.chain(outputs.map(|(output, _)| output));
        let step = |axis: usize| operands.clone().map(|operand| operand.strides[axis].unsigned_abs()).sum::<usize>();
        let reduced_step = step(plan.shape.len() - 1);
        (0..plan.shape.len() - plan.reduced).rev().take_while(|&axis| step(axis) < reduced_step).count()
    }

    /// The axis along which a tile's elements follow each other in a register.
    pub fn innermost(&self) -> usize {
        self.order.into_iter().rfind(|&axis| self.extents[axis] > 1).unwrap_or(MAX_LOOP_RANK - 1)
    }

    /// The elements in a full tile.
    pub fn len(&self) -> usize {
        self.extents.iter().product()
    }

    /// The sets of rows that share tiles.
    pub fn blocks(&self) -> usize {
        self.trips[..self.first_reduced].iter().product()
    }

    /// The tiles in each block.
    pub fn steps(&self) -> usize {
        self.trips[self.first_reduced..].iter().product()
    }

    #[inline]
    pub fn tile(&self, mut number: usize) -> Tile {
        let mut index = [0; MAX_LOOP_RANK];
        for axis in (0..MAX_LOOP_RANK).rev() {
            if number > 0 {
                index[axis] = number % self.trips[axis] * self.extents[axis];
                number /= self.trips[axis];
            }
        }
        self.at(index)
    }

    /// The tile with the next number. After the last comes the first.
    #[inline]
    pub fn after(&self, tile: &Tile) -> Tile {
        let mut index = tile.index;
        for axis in (0..MAX_LOOP_RANK).rev() {
            index[axis] += self.extents[axis];
            if index[axis] < self.shape[axis] {
                break;
            }
            index[axis] = 0;
        }
        self.at(index)
    }

    #[inline]
    fn at(&self, index: Axes) -> Tile {
        let mut tile = Tile { index, rows: 1, depth: 1 };
        for (axis, start) in index.into_iter().enumerate() {
            let len = self.extents[axis].min(self.shape[axis] - start);
            if axis < self.first_reduced { tile.rows *= len } else { tile.depth *= len }
        }
        tile
    }

    /// The index at which a tile ends on each axis.
    #[inline]
    pub fn ends(&self, tile: &Tile) -> Axes {
        std::array::from_fn(|axis| (tile.index[axis] + self.extents[axis]).min(self.shape[axis]))
    }

    /// Where in its rows a tile starts.
    #[inline]
    pub fn position(&self, tile: &Tile) -> i64 {
        (self.first_reduced..MAX_LOOP_RANK).fold(0, |position, axis| position * self.shape[axis] + tile.index[axis])
            as i64
    }
}

/// The axis along which a map's transposed inputs run, and the height and width of its tiles.
fn turned(plan: &Loop, prepared: &Prepared) -> Option<(usize, [usize; 2])> {
    let (&columns, _) = plan.shape.split_last().filter(|(_, outer)| plan.reduced == 0 && !outer.is_empty())?;
    let mut inputs = prepared.loads.iter().filter(|load| !load.counts).map(|load| &plan.inputs[load.input]);
    let len = (WIDE_TILE_BYTES >> (prepared.registers.max(1).ilog2() / 2).min(2)) / prepared.widest;
    let width = |usual: usize| if columns < usual + SQUARE { columns } else { usual };
    let Some(axis) = inputs.clone().find_map(|input| tiled_axis(&plan.shape, &input.strides)) else {
        let axis = inputs.find_map(|input| channel_axis(&plan.shape, &input.strides)).filter(|_| columns > len)?;
        return Some((axis, [plan.shape[axis], width(len / plan.shape[axis].next_power_of_two())]));
    };
    // Main memory is slow to start on each column.
    let taller = if plan.shape.iter().product::<usize>() * prepared.widest > STREAMED_BYTES { 2 } else { 1 };
    let width = width((len / SQUARE).min(TURNED_ROW_BYTES / prepared.widest.max(2)));
    Some((axis, [(taller * len / width).next_multiple_of(SQUARE).min(plan.shape[axis]), width]))
}

/// A short axis whose elements lie between those of the last, as an image's colours do.
/// A pass for each would fetch them all.
fn channel_axis(shape: &[usize], strides: &[isize]) -> Option<usize> {
    let step = strides[shape.len() - 1].unsigned_abs();
    (0..shape.len() - 1).find(|&axis| shape[axis] < SQUARE && (1..step).contains(&strides[axis].unsigned_abs()))
}

/// Turned tiles all have one width, so the columns that they leave over become a loop of their own.
pub fn split_ragged(plan: &Loop, prepared: &Prepared) -> Option<[Loop; 2]> {
    let (width, last) = (turned(plan, prepared)?.1[1], plan.shape.len() - 1);
    let columns = Some(plan.shape[last]).filter(|columns| columns % width != 0)?;
    let even = (columns - SQUARE) / width * width;
    let [mut left, mut right] = [plan.clone(), plan.clone()];
    (left.shape[last], right.shape[last]) = (even, columns - even);
    for operand in right.inputs.iter_mut().chain(&mut right.outputs) {
        operand.offset = operand.offset.wrapping_add(operand.strides[last].wrapping_mul(even as isize));
    }
    Some([left, right])
}

/// How many runs of `len` elements go in a tile: about `room` elements, in whole vectors where that is near.
fn stretch(len: usize, room: usize) -> usize {
    let fitting = room / len;
    let whole = |lanes: usize| {
        let multiple = (lanes >> len.trailing_zeros().min(lanes.ilog2())).max(1);
        Some((fitting + multiple / 2) / multiple * multiple).filter(|&count| count > 0 && count * len <= room * 3 / 2)
    };
    whole(64).or_else(|| whole(16)).unwrap_or(fitting)
}

/// The elements in a tile of a stream whose order matters. Narrow elements are widened before they are added.
fn ordered_room(order: Order) -> usize {
    *TILE_BYTES.end() / order.unit.max(4)
}

/// The length of the stretches in which a row of one axis is added up.
pub fn stretch_of_row(len: usize, order: Order) -> usize {
    piece(len, ordered_room(order))
}

/// Cuts an axis into nearly equal pieces of about `room` elements, in whole vectors.
fn piece(len: usize, room: usize) -> usize {
    len.div_ceil((len + room / 2) / room).next_multiple_of(64)
}
