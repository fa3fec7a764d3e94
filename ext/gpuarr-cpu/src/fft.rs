//! Fourier transforms, an axis at a time. Each job copies a few lines of the array into cache, as rows.

use gpuarr_core::ndloop::plan_copy;
use gpuarr_core::plan::{Fft, Strided, Transform};
use gpuarr_core::{Buffer, DType, Result};
use gpuarr_fft::Kind;
use smallvec::smallvec;

use crate::threads::jobs;
use crate::{memory, moves, threads};

/// A job takes about this many points,
const JOB_POINTS: usize = 1 << 12;
/// or this many columns, so that it uses the whole of each cache line,
const STRIP: usize = 16;
/// unless they would have more points than this.
const MOST_STRIP_POINTS: usize = 1 << 21;
/// An array of at most this many points stays in cache anyway.
const CACHED_POINTS: usize = 1 << 14;

/// A buffer, and an offset in bytes.
type Side<'a> = (&'a Buffer, usize);

/// A transform along the middle axis of a contiguous array.
struct Pass {
    transform: Transform,
    precision: DType,
    /// The middle length is the signal's.
    shape: [usize; 3],
}

pub fn run(plan: &Fft, buffers: &[&Buffer]) -> Result<()> {
    let &Fft { transform, precision, outer, inner, .. } = plan;
    let [from, to] = [plan.from, plan.to].map(|side| (buffers[side.slot], side.offset));
    let (last, leading) = plan.split();
    let last_pass = Pass { transform, precision, shape: [outer * leading.iter().product::<usize>(), last, inner] };
    let [read, written] = transform.lengths(last);
    let leading_passes = |transform, from: Side, to: Side| {
        (0..leading.len()).try_for_each(|axis| {
            let [before, after] = [&leading[..axis], &leading[axis + 1..]].map(|axes| axes.iter().product::<usize>());
            let shape = [outer * before, leading[axis], after * read.min(written) * inner];
            Pass { transform, precision, shape }.run(if axis == 0 { from } else { to }, to)
        })
    };
    match transform {
        _ if leading.is_empty() => last_pass.run(from, to),
        Transform::ToReal => {
            let partly = memory::allocate(plan.bytes()[0])?;
            leading_passes(Transform::Inverse, from, (&partly, 0))?;
            last_pass.run((&partly, 0), to)
        }
        Transform::FromReal => last_pass.run(from, to).and_then(|()| leading_passes(Transform::Forward, to, to)),
        _ => last_pass.run(from, to).and_then(|()| leading_passes(transform, to, to)),
    }
}

impl Pass {
    /// The sides may be the same elements.
    fn run(&self, from: Side, to: Side) -> Result<()> {
        let (transform, [outer, len, inner]) = (self.transform, self.shape);
        let kind = Kind {
            len,
            is_inverse: matches!(transform, Transform::Inverse | Transform::ToReal),
            is_real: matches!(transform, Transform::FromReal | Transform::ToReal),
            is_double: self.precision == DType::DFloat,
        };
        // Odd factors take longer than factors of two.
        let (points, odd_part) = (outer * inner * len, len >> len.trailing_zeros());
        let nanos = points * (2 + len.ilog2() + 2 * odd_part.ilog2()) as usize / 4;
        let rows = threads::released(nanos, || gpuarr_fft::plan(kind));
        let (lengths, sizes) = (transform.lengths(len), transform.dtypes(self.precision).map(DType::size));

        let strip = if inner > 1 && points > CACHED_POINTS { STRIP.min(MOST_STRIP_POINTS / len) } else { 1 };
        let lines = (JOB_POINTS / len).max(strip).max(1);
        // Jobs are made equally large, unless they are strips.
        let even = |count: usize, most: usize| count.div_ceil(count.div_ceil(most));
        let (height, width) =
            (even(outer, (lines / inner).max(1)), if strip > 1 { lines.min(inner) } else { even(inner, lines) });
        let strips = inner.div_ceil(width);
        jobs::each(0..outer.div_ceil(height) * strips, nanos, |job| {
            let (top, left) = (job / strips * height, job % strips * width);
            let (height, width) = (height.min(outer - top), width.min(inner - left));
            // The job's lines in the array, which is slot 0, and as rows in slot 1.
            let places = |side: usize, start: usize| {
                let [len, size, inner] = [lengths[side], sizes[side], inner].map(|count| count as isize);
                let offset = start as isize + (top as isize * len * inner + left as isize) * size;
                let in_rows = smallvec![width as isize * len * size, len * size, size];
                let lines = Strided { slot: 0, offset, strides: smallvec![len * inner * size, size, inner * size] };
                (lines, Strided { slot: 1, offset: 0, strides: in_rows })
            };
            let copy = |side: usize, from: Strided, to: Strided, buffers: &[&Buffer]| {
                let shape = [height, width, lengths[side]];
                moves::copy(&plan_copy(sizes[side], &shape, from.into(), to.into(), false), buffers)
            };
            let [read, written] = [0, 1].map(|side| height * width * lengths[side] * sizes[side]);
            let (input, (lines, in_rows)) = (memory::allocate(read)?, places(0, from.1));
            copy(0, lines, in_rows, &[from.0, &input])?;
            let transform_into = |output: &Buffer, offset: usize| {
                jobs::scratch(rows.scratch_bytes(), |scratch| {
                    let run =
                        |input: &mut [u8]| output.with_bytes_mut(offset, written, |to| rows.run(input, to, scratch));
                    input.with_bytes_mut(0, read, run);
                    Ok(())
                })
            };
            let (lines, in_rows) = places(1, to.1);
            if inner == 1 {
                return transform_into(to.0, lines.offset as usize);
            }
            let output = memory::allocate(written)?;
            transform_into(&output, 0)?;
            copy(1, in_rows, lines, &[to.0, &output])
        })
    }
}
