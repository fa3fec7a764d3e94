//! Copies between two strided matrices, with a loop for each pattern of strides that vectors can serve.

use std::ptr;

use super::transpose;
use crate::kernels::with_unit;
use crate::simd::{Routine, routine};

/// Bytes from one row to the next, and from one column to the next.
pub type Strides = [isize; 2];

#[derive(Clone, Copy, Debug)]
pub struct Sides {
    pub from: Strides,
    pub to: Strides,
}

/// `(rows, to, from, columns, sides)`
pub(super) type Mover = Routine<usize, *const Sides>;

/// Rows shorter than this are not worth a loop each.
const SHORT: usize = 8;

#[derive(Clone, Copy)]
pub struct Grid {
    sides: Sides,
    mover: Mover,
}

impl Grid {
    /// A copy of elements of `unit` bytes, tuned for rows of about `columns`.
    pub fn new(unit: usize, columns: usize, sides: Sides) -> Grid {
        Grid { sides, mover: with_unit!(unit, T => choose::<T>(columns, sides)) }
    }

    /// # Safety
    /// Both matrices are valid, aligned and disjoint, and `to` names no element twice.
    #[inline]
    pub unsafe fn copy(&self, rows: usize, columns: usize, from: *const u8, to: *mut u8) {
        // SAFETY: the mover was chosen for these strides, and the caller vouches for the matrices.
        unsafe { (self.mover)(rows, to, from, columns, &self.sides) }
    }
}

fn choose<T: Copy>(columns: usize, Sides { from, to }: Sides) -> Mover {
    let unit = size_of::<T>() as isize;
    let packed = |strides: Strides| strides == [columns as isize * unit, unit];
    if to[1] != unit {
        return elements::<T>();
    }
    match from[1] / unit {
        1 => by_rows(
            #[inline(always)]
            // SAFETY: `by_rows` passes one contiguous row of each matrix.
            |columns, from: *const T, to| unsafe { copy_bytes(from.cast(), to.cast(), columns * size_of::<T>()) },
        ),
        _ if columns == 2 && packed(to) && from[0] == unit => woven::<T, 2>(),
        _ if columns == 3 && packed(to) && from[0] == unit => woven::<T, 3>(),
        _ if columns == 4 && packed(to) && from[0] == unit => woven::<T, 4>(),
        0 => by_rows(
            #[inline(always)]
            // SAFETY: `by_rows` passes a row's one element, and the contiguous row that it fills.
            |columns, from: *const T, to| unsafe { fill(from.read(), to, columns) },
        ),
        _ if from[0] == 0 && columns >= SHORT && from[1].abs() > 4 * unit => first_row_repeated::<T>,
        _ if columns < SHORT => elements::<T>(),
        -1 => stepped::<T, -1>(),
        2 => stepped::<T, 2>(),
        3 => stepped::<T, 3>(),
        4 => stepped::<T, 4>(),
        _ if from[0] == unit => transpose::mover(size_of::<T>()),
        _ => elements::<T>(),
    }
}

#[inline]
fn by_rows<T>(copy_row: impl Fn(usize, *const T, *mut T) + Copy) -> Mover {
    routine(
        #[inline(always)]
        move |rows, to, from, columns, sides: *const Sides| {
            // SAFETY: `Grid::copy` passes its own field.
            let sides = unsafe { *sides };
            for row in 0..rows as isize {
                let (from, to) = (from.wrapping_offset(row * sides.from[0]), to.wrapping_offset(row * sides.to[0]));
                copy_row(columns, from.cast(), to.cast());
            }
        },
    )
}

fn stepped<T: Copy, const STEP: isize>() -> Mover {
    by_rows(
        #[inline(always)]
        |columns, from: *const T, to| {
            for column in 0..columns {
                // SAFETY: `choose` saw these strides, so both elements are in the row.
                unsafe { to.add(column).write(from.offset(column as isize * STEP).read()) }
            }
        },
    )
}

/// Weaves contiguous columns, which may be one and the same, into packed rows of `COLUMNS`, or of fewer at an edge.
fn woven<T: Copy, const COLUMNS: usize>() -> Mover {
    routine(
        #[inline(always)]
        // SAFETY: `choose` saw these strides, so each column has an element and the target an array for each row.
        |rows, to, from, columns, sides: *const Sides| unsafe {
            if columns != COLUMNS {
                return one_by_one::<T>(rows, to, from, columns, sides);
            }
            let lines: [*const T; COLUMNS] =
                std::array::from_fn(|at| from.offset(at as isize * (*sides).from[1]).cast());
            for row in 0..rows {
                (0..COLUMNS).for_each(|at| to.cast::<T>().add(row * COLUMNS + at).write(lines[at].add(row).read()));
            }
        },
    )
}

/// For a row of scattered elements that is broadcast: it is gathered only once.
///
/// # Safety
/// As for [`Grid::copy`], with contiguous rows in the target.
unsafe fn first_row_repeated<T>(rows: usize, to: *mut u8, from: *const u8, columns: usize, sides: *const Sides) {
    // SAFETY: the source's rows are all the first, and the target's are disjoint.
    unsafe {
        one_by_one::<T>(rows.min(1), to, from, columns, sides);
        (1..rows as isize).for_each(|row| copy_bytes(to, to.offset(row * (*sides).to[0]), columns * size_of::<T>()));
    }
}

fn elements<T: Copy>() -> Mover {
    one_by_one::<T>
}

/// # Safety
/// As for [`Grid::copy`].
#[inline(never)]
pub(super) unsafe fn one_by_one<T>(rows: usize, to: *mut u8, from: *const u8, columns: usize, sides: *const Sides) {
    // SAFETY: `Grid::copy` passes its own field.
    let sides = unsafe { *sides };
    let inner = usize::from(columns >= SHORT || columns >= rows);
    let lens = [rows as isize, columns as isize];
    for line in 0..lens[1 - inner] {
        let mut from = from.wrapping_offset(line * sides.from[1 - inner]);
        let mut to = to.wrapping_offset(line * sides.to[1 - inner]);
        for _ in 0..lens[inner] {
            // SAFETY: both are elements of the caller's matrices.
            unsafe { to.cast::<T>().write(from.cast::<T>().read()) };
            (from, to) = (from.wrapping_offset(sides.from[inner]), to.wrapping_offset(sides.to[inner]));
        }
    }
}

/// `memcpy`, without the call when the range is short: two moves that may overlap cover a span of lengths.
///
/// # Safety
/// The ranges are valid, disjoint and not empty.
#[inline(always)]
pub unsafe fn copy_bytes(from: *const u8, to: *mut u8, bytes: usize) {
    macro_rules! by_ends {
        ($($size:literal)+) => {$(
            if bytes >= $size {
                // SAFETY: both moves lie within the caller's ranges.
                return unsafe {
                    ptr::copy_nonoverlapping(from, to, $size);
                    ptr::copy_nonoverlapping(from.add(bytes - $size), to.add(bytes - $size), $size);
                };
            }
        )+};
    }
    if bytes > 128 {
        // SAFETY: the caller vouches for the ranges.
        return unsafe { ptr::copy_nonoverlapping(from, to, bytes) };
    }
    by_ends!(64 32 16 8 4 2 1);
}

/// # Safety
/// `to` is valid for `len` elements.
#[inline(always)]
unsafe fn fill<T: Copy>(value: T, to: *mut T, len: usize) {
    macro_rules! by_chunks {
        ($($size:literal)+) => {$(
            if len >= $size {
                // SAFETY: every chunk lies within the caller's range. The last may overlap the one before.
                return unsafe {
                    let mut start = 0;
                    while start + $size < len {
                        to.add(start).cast::<[T; $size]>().write([value; $size]);
                        start += $size;
                    }
                    to.add(len - $size).cast::<[T; $size]>().write([value; $size]);
                };
            }
        )+};
    }
    if size_of::<T>() == 1 {
        by_chunks!(64);
    }
    by_chunks!(16 4 1);
}
