//! How an operand's part of a tile gets to a register, or back, when it is not contiguous.

use gpuarr_core::plan::{MAX_LOOP_RANK, Strided};

use super::tiling::{Axes, Tile, Tiling, padded};
use crate::moves::cache::{LINE, Streaming};
use crate::moves::grid::{Grid, Sides};
use crate::simd::vectorized;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Input,
    /// An input whose values are its offsets.
    Counter,
    Output,
    /// An output with one value per row.
    RowOutput,
}

pub struct Operand {
    origin: isize,
    strides: Axes<isize>,
    pub unit: usize,
    /// `None` when the tile is contiguous.
    pub walk: Option<Walk>,
    /// The bytes from row to row, where compiled chains reach such a tile in place.
    pub pitch: Option<isize>,
}

/// The axes of a tile, merged for one operand and padded in front.
pub struct Walk {
    lens: Axes,
    strides: Axes<isize>,
    /// The outermost real axis, the only one that is shorter in a tile at an edge.
    first: usize,
    /// The elements in one step along it.
    inner: usize,
    grid: Grid,
}

impl Operand {
    #[inline]
    pub fn new(strided: &Strided, base: usize, unit: usize, role: Role, tiling: &Tiling) -> Operand {
        let strides = padded(&strided.strides, 0);
        let (mut lens, mut steps, mut first) = ([1; MAX_LOOP_RANK], [0isize; MAX_LOOP_RANK], MAX_LOOP_RANK);
        for &axis in tiling.order.iter().rev() {
            if tiling.extents[axis] == 1 || (role == Role::RowOutput && axis >= tiling.first_reduced) {
                continue;
            }
            if first == MAX_LOOP_RANK || strides[axis] != steps[first].wrapping_mul(lens[first] as isize) {
                first -= 1;
                steps[first] = strides[axis];
            }
            lens[first] *= tiling.extents[axis];
        }
        let [.., rows, columns] = steps;
        let contiguous = first == MAX_LOOP_RANK || (first == MAX_LOOP_RANK - 1 && columns == unit as isize);
        let walk = (!contiguous || role == Role::Counter).then(|| {
            let (first, width) = (first.min(MAX_LOOP_RANK - 1), lens[MAX_LOOP_RANK - 1]);
            let (memory, register) = ([rows, columns], [(width * unit) as isize, unit as isize]);
            let sides = match role {
                Role::Input | Role::Counter => Sides { from: memory, to: register },
                Role::Output | Role::RowOutput => Sides { from: register, to: memory },
            };
            let inner = lens[first + 1..].iter().product();
            Walk { lens, strides: steps, first, inner, grid: Grid::new(unit, width, sides) }
        });
        Operand { origin: (base as isize).wrapping_add(strided.offset), strides, unit, walk, pitch: None }
    }

    /// Has chains reach it in place, if its tiles are evenly spaced rows whose elements lie `step` bytes apart.
    pub fn take_rows(&mut self, step: usize, tiling: &Tiling) {
        let mut axes = tiling.order.into_iter().rev().filter(|&axis| tiling.extents[axis] > 1);
        if self.walk.is_none() || axes.next().is_none_or(|axis| self.strides[axis] != step as isize) {
            return;
        }
        let (pitch, mut rows) = (axes.clone().next().map_or(0, |axis| self.strides[axis]), 1);
        let is_even = axes.all(|axis| {
            let inner = rows;
            rows *= tiling.extents[axis];
            self.strides[axis] == pitch.wrapping_mul(inner as isize)
        });
        self.pitch = is_even.then_some(pitch);
    }

    /// The address of the tile's first element. A counter's may wrap.
    #[inline]
    pub fn start(&self, tile: &Tile) -> isize {
        let steps = tile.index.iter().zip(&self.strides).map(|(&at, &stride)| stride.wrapping_mul(at as isize));
        steps.fold(self.origin, isize::wrapping_add)
    }
}

impl Walk {
    /// # Safety
    /// `start` is the operand's start for a tile of `len` elements, which `register` has room for.
    #[inline]
    pub unsafe fn gather(&self, start: isize, len: usize, unit: usize, register: *mut u8) {
        // SAFETY: each matrix is part of the operand, and `done` elements of the register come before it.
        self.matrices(start, len, |rows, columns, at, done| unsafe {
            self.grid.copy(rows, columns, at as *const u8, register.add(done * unit));
        });
    }

    /// # Safety
    /// As for `gather`, and no other thread is at this tile.
    #[inline]
    pub unsafe fn scatter(
        &self,
        start: isize,
        len: usize,
        unit: usize,
        register: *const u8,
        streaming: Option<&Streaming>,
    ) {
        let [.., down, across] = self.strides;
        // SAFETY: as in `gather`.
        self.matrices(start, len, |rows, columns, at, done| unsafe {
            let (from, bytes) = (register.add(done * unit), columns * unit);
            match streaming.filter(|_| across == unit as isize && bytes >= 4 * LINE) {
                Some(streaming) => (0..rows).for_each(|row| {
                    streaming.copy(from.add(row * bytes), (at + row as isize * down) as *mut u8, bytes)
                }),
                None => self.grid.copy(rows, columns, from, at as *mut u8),
            }
        });
    }

    pub fn count(&self, start: isize, register: &mut [i64]) {
        let [.., down, across] = self.strides.map(|stride| stride as i64);
        self.matrices(start, register.len(), |rows, columns, at, done| {
            vectorized(
                #[inline(always)]
                || {
                    for (row, values) in register[done..][..rows * columns].chunks_mut(columns).enumerate() {
                        let mut next = down.wrapping_mul(row as i64).wrapping_add(at as i64);
                        for value in values {
                            (*value, next) = (next, next.wrapping_add(across));
                        }
                    }
                },
            );
        });
    }

    /// The stride of a tile that is one line and uses every cache line along it, or else 0.
    #[inline]
    pub fn dense_stride(&self) -> usize {
        let stride = self.strides[MAX_LOOP_RANK - 1];
        if self.first == MAX_LOOP_RANK - 1 && (1..=LINE as isize).contains(&stride) { stride as usize } else { 0 }
    }

    /// Visits the matrices on the last two axes, with their sizes, their addresses and the elements before them.
    #[inline(always)]
    fn matrices(&self, start: isize, len: usize, mut visit: impl FnMut(usize, usize, isize, usize)) {
        let mut lens = self.lens;
        lens[self.first] = if self.inner == 1 { len } else { len / self.inner };
        let [outer, middle, rows, columns] = lens;
        for i in 0..outer {
            for j in 0..middle {
                let offset =
                    self.strides[0].wrapping_mul(i as isize).wrapping_add(self.strides[1].wrapping_mul(j as isize));
                visit(rows, columns, start.wrapping_add(offset), (i * middle + j) * rows * columns);
            }
        }
    }
}
