//! The addresses of a view's elements, index arrays included, in row-major order.

use gpuarr_core::plan::{Place, Strided};
use gpuarr_core::{Buffer, DType, Dims};

use crate::simd::vectorized;

/// Lines shorter than this are listed down the columns instead.
const SHORT: usize = 16;

/// A term of an address: a strided position, or `scale` times the table entry found there.
struct Term {
    origin: isize,
    strides: Dims<isize>,
    table: Option<(DType, isize)>,
}

/// A view as a sequence of runs: stretches of contiguous elements that all have one length.
pub struct Runs {
    /// At least two axes.
    shape: Dims,
    /// The view's own strides come first.
    terms: Vec<Term>,
}

impl Runs {
    /// How many elements in a row follow each other in memory.
    pub fn longest(shape: &[usize], place: &Place, unit: usize) -> usize {
        let last = shape.len() - 1;
        let looked_up = place.lookups.iter().any(|lookup| lookup.table.strides[last] != 0);
        if place.strided.strides[last] == unit as isize && !looked_up { shape[last] } else { 1 }
    }

    /// `run` divides [`Runs::longest`].
    pub fn new(shape: &[usize], place: &Place, run: usize, buffers: &[&Buffer]) -> Runs {
        let last = shape.len() - 1;
        let kept = if shape[last] == run { last } else { last + 1 };
        let padding = 2usize.saturating_sub(kept);
        let scaled = |axis| if axis == last { run } else { 1 };
        let term = |strided: &Strided, table| Term {
            origin: buffers[strided.slot].address() as isize + strided.offset,
            strides: (0..padding)
                .map(|_| 0)
                .chain((0..kept).map(|axis| strided.strides[axis] * scaled(axis) as isize))
                .collect(),
            table,
        };
        let lookups = place.lookups.iter().map(|lookup| term(&lookup.table, Some((lookup.dtype, lookup.scale))));
        Runs {
            shape: (0..padding).map(|_| 1).chain((0..kept).map(|axis| shape[axis] / scaled(axis))).collect(),
            terms: [term(&place.strided, None)].into_iter().chain(lookups).collect(),
        }
    }

    /// The lengths of the last two axes, and the bytes between rows if every row is the one before it, moved.
    pub fn sheet(&self) -> ([usize; 2], Option<isize>) {
        let rows = self.shape.len() - 2;
        let alike = self.terms[1..].iter().all(|term| term.strides[rows] == 0);
        ([self.shape[rows], self.shape[rows + 1]], alike.then_some(self.terms[0].strides[rows]))
    }

    /// Lists the addresses of the runs from number `first` on, all of which exist.
    pub fn list(&self, mut first: usize, mut addresses: &mut [isize]) {
        let last = self.shape.len() - 1;
        let width = self.shape[last];
        let mut index = self.shape.clone();
        while !addresses.is_empty() {
            let mut rest = first;
            for (at, len) in index.iter_mut().zip(&self.shape).rev() {
                (*at, rest) = (rest % len, rest / len);
            }
            let whole_rows = (addresses.len() / width).min(self.shape[last - 1] - index[last - 1]);
            let listed = if index[last] == 0 && whole_rows > 1 && width < SHORT {
                for column in 0..width {
                    index[last] = column;
                    self.line(&index, last - 1, &mut addresses[column..whole_rows * width], width);
                }
                whole_rows * width
            } else {
                let len = addresses.len().min(width - index[last]);
                vectorized(
                    #[inline(always)]
                    || self.line(&index, last, &mut addresses[..len], 1),
                );
                len
            };
            first += listed;
            addresses = &mut addresses[listed..];
        }
    }

    /// Sets every `step`th address, going along `axis` from `index`.
    #[inline(always)]
    fn line(&self, index: &[usize], axis: usize, addresses: &mut [isize], step: usize) {
        for term in &self.terms {
            let start = term.origin + index.iter().zip(&term.strides).map(|(&at, by)| at as isize * by).sum::<isize>();
            let stride = term.strides[axis];
            match term.table {
                None => each(addresses, step, |_, at| start + at * stride),
                Some((DType::Int32, scale)) => add_entries::<i32>(addresses, step, start, stride, scale),
                Some((_, scale)) => add_entries::<i64>(addresses, step, start, stride, scale),
            }
        }
    }
}

#[inline(always)]
fn add_entries<T: Copy + Into<i64>>(addresses: &mut [isize], step: usize, start: isize, stride: isize, scale: isize) {
    // SAFETY: `Plan::check` kept the table within its buffer, and `line` asks only for positions within the shape.
    let term = |position: isize| scale * unsafe { *(position as *const T) }.into() as isize;
    let (unit, first) = (size_of::<T>() as isize, term(start));
    match stride {
        0 => each(addresses, step, |address, _| address + first),
        _ if stride == unit => each(addresses, step, |address, at| address + term(start + at * unit)),
        _ => each(addresses, step, |address, at| address + term(start + at * stride)),
    }
}

#[inline(always)]
fn each(addresses: &mut [isize], step: usize, change: impl Fn(isize, isize) -> isize) {
    for at in 0..addresses.len().div_ceil(step) {
        addresses[at * step] = change(addresses[at * step], at as isize);
    }
}
