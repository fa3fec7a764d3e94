//! Copies between strided views, a tile of two axes at a time.

use gpuarr_core::plan::Copy;
use gpuarr_core::{Buffer, Dims, Result, blocking};

use super::cache::{LINE, STREAMED_BYTES, Streaming};
use super::grid::{Grid, Sides};
use super::{PICOS_PER_BYTE, PICOS_PER_ELEMENT, indexed};
use crate::memory::Scratch;
use crate::threads;

const TILE_BYTES: usize = 32 << 10;
/// Finding a tile of fewer elements takes longer than copying it.
const TINY_TILE: usize = 64;
/// How much of a row a transposed tile writes at a time.
const ROW_BYTES: usize = 512;
/// A transposed tile that stays in the L1 cache beside the lines that it is read from.
const TURNED_TILE_BYTES: usize = 16 << 10;
/// A transposition of more than this writes to lines that are not in cache, which goes best a whole row at a time.
const CACHED_BYTES: usize = 128 << 10;

/// An axis, with the bytes that one step along it moves in the source and the target.
#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    from: isize,
    to: isize,
}

impl Axis {
    const SINGLE: Axis = Axis { len: 1, from: 0, to: 0 };
}

/// `memcpy` on every thread. It is never interrupted.
pub fn copy_slice(from: &[u8], to: &mut [u8]) -> Result<()> {
    const PIECE: usize = 256 << 10;
    if from.len() <= 2 * PIECE {
        to.copy_from_slice(from);
        return Ok(());
    }
    assert_eq!(from.len(), to.len());
    let (start, nanos) = (to.as_mut_ptr() as usize, 2 * from.len() * PICOS_PER_BYTE / 1000);
    blocking::shielded(|| {
        threads::for_each(from.len().div_ceil(PIECE), nanos, |task| {
            let (piece, to) =
                (&from[task * PIECE..from.len().min((task + 1) * PIECE)], (start + task * PIECE) as *mut u8);
            // SAFETY: the target is as long as the source, and each task has a piece of it to itself.
            unsafe {
                match Streaming::when(2 * from.len() > STREAMED_BYTES) {
                    Some(streaming) => streaming.copy(piece.as_ptr(), to, piece.len()),
                    None => std::ptr::copy_nonoverlapping(piece.as_ptr(), to, piece.len()),
                }
            }
        })
    })
}

pub fn copy(plan: &Copy, buffers: &[&Buffer]) -> Result<()> {
    if plan.repeats || !plan.from.lookups.is_empty() || !plan.to.lookups.is_empty() {
        return indexed::copy(plan, buffers);
    }
    let (unit, from, to) = (plan.unit, &plan.from.strided, &plan.to.strided);
    let axis = |axis: usize| Axis { len: plan.shape[axis], from: from.strides[axis], to: to.strides[axis] };
    let mut outer: Dims<Axis> = (0..plan.shape.len()).map(axis).collect();
    let columns = outer.pop().expect("a copy has an axis");
    let densest = (0..outer.len()).filter(|&axis| outer[axis].from != 0).min_by_key(|&axis| outer[axis].from.abs());
    let transposed = densest.filter(|&axis| outer[axis].from.abs() < columns.from.abs());
    let rows = transposed.map(|axis| outer.remove(axis)).or_else(|| outer.pop());
    let mut rows = rows.unwrap_or(Axis::SINGLE);

    let size: usize = plan.shape.iter().product();
    // Streaming pays only for whole cache lines, and a transposed tile's short rows must be just that.
    let lined_up = outer.iter().fold(to.offset | rows.to, |bits, axis| bits | axis.to) % LINE as isize == 0;
    let streams = 2 * size * unit > STREAMED_BYTES && columns.to == unit as isize && (transposed.is_none() || lined_up);
    // Tiny matrices are copied across one another instead: a tile takes the same row from each of many.
    let mut layers = Axis::SINGLE;
    if rows.len * columns.len < TINY_TILE
        && let Some(longer) = outer.last().copied().filter(|axis| axis.len > rows.len)
    {
        (layers, rows) = (rows, longer);
        outer.pop();
    }
    let tile_bytes = if transposed.is_some() && !streams { TURNED_TILE_BYTES } else { TILE_BYTES };
    let widest = if transposed.is_some() { ROW_BYTES.min(256 * unit).max(tile_bytes / rows.len) } else { tile_bytes };
    let width = columns.len.min(1 << (widest / unit).ilog2());
    let height = rows.len.min(1 << (tile_bytes / unit / width / layers.len).max(1).ilog2());
    let (across, down) = (columns.len.div_ceil(width), rows.len.div_ceil(height));
    let tiles = size / (rows.len * columns.len) * across * down;
    let tiles_per_task = (TILE_BYTES / (width * height * unit)).max(1);

    let contiguous = columns.from == unit as isize;
    let packed = width == columns.len && rows.to == (width * unit) as isize;
    let streams = streams && cfg!(target_arch = "x86_64") && (packed || width * unit >= 4 * LINE);
    let has_long_rows = !packed && columns.to == unit as isize && width * unit >= 4 * LINE;
    let stages = streams || (transposed.is_some() && has_long_rows && rows.len >= 16 && size * unit > CACHED_BYTES);
    let sides = |to| Sides { from: [rows.from, columns.from], to };
    let direct = Grid::new(unit, width, sides([rows.to, columns.to]));
    let picos = 2 * unit * PICOS_PER_BYTE + if contiguous { 0 } else { PICOS_PER_ELEMENT / 2 };
    let origins = [from, to].map(|side| buffers[side.slot].address() as isize + side.offset);

    // Where a tile starts in each view, and its rows and columns.
    let locate = |tile: usize| {
        let (layer, tile) = (tile % layers.len, tile / layers.len);
        let (column, row) = (tile % across * width, tile / across % down * height);
        let (mut starts, mut rest) = (origins, tile / across / down);
        let mut step = |axis: &Axis, index: usize| {
            starts = [starts[0] + index as isize * axis.from, starts[1] + index as isize * axis.to];
        };
        step(&columns, column);
        step(&rows, row);
        step(&layers, layer);
        for axis in outer.iter().rev() {
            step(axis, rest % axis.len);
            rest /= axis.len;
        }
        (starts[0] as *const u8, starts[1] as *mut u8, height.min(rows.len - row), width.min(columns.len - column))
    };

    threads::share(tiles.div_ceil(tiles_per_task), size.saturating_mul(picos) / 1000, &|tasks| {
        let tiles = tasks.flat_map(|task| task * tiles_per_task..tiles.min((task + 1) * tiles_per_task));
        if !stages {
            // SAFETY: `Plan::check` kept both views within their buffers, and the plan says that they are disjoint.
            return tiles.map(locate).for_each(|(from, to, high, wide)| unsafe { direct.copy(high, wide, from, to) });
        }
        let (scratch, streaming) = (Scratch::new(TILE_BYTES), Streaming::when(streams));
        let pitch = (width * unit) as isize;
        let staged = Grid::new(unit, width, sides([pitch, unit as isize]));
        for tile in tiles {
            let (mut from, to, high, wide) = locate(tile);
            let mut from_pitch = rows.from;
            // SAFETY: as above, and a tile fits in the scratch space.
            unsafe {
                if !contiguous || (packed && high > 1) {
                    staged.copy(high, wide, from, scratch.start());
                    (from, from_pitch) = (scratch.start(), pitch);
                }
                let (lines, bytes) = if packed { (1, high * wide * unit) } else { (high as isize, wide * unit) };
                for line in 0..lines {
                    let (from, to) = (from.offset(line * from_pitch), to.offset(line * rows.to));
                    match &streaming {
                        Some(streaming) => streaming.copy(from, to, bytes),
                        None => std::ptr::copy_nonoverlapping(from, to, bytes),
                    }
                }
            }
        }
    })
}
