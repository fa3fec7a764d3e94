//! Histograms. A long row is cut into pieces by its shape alone, and their tallies are added in order.

use std::num::Wrapping;
use std::ops::AddAssign;

use bytemuck::{Pod, Zeroable, cast_slice_mut};
use gpuarr_core::plan::Bincount;
use gpuarr_core::{Buffer, DType, Result};

use crate::threads::jobs::{JOB, check_interrupt, each, read, scratch, write};

/// The most pieces that all rows together are cut into.
const PIECES: usize = 64;
/// A piece has at least this many elements for each bin, so that adding up the tallies costs little.
const ELEMENTS_PER_BIN: usize = 2;
const FEW_BINS: usize = 64;
const COPIES: usize = 8;

/// The type of a result, which is that of its weights too.
trait Weight: Pod + Send + Sync {
    type Tally: Pod + AddAssign + Send + Sync;
    const ONE: Self::Tally;
    fn widen(self) -> Self::Tally;
    fn narrow(tally: Self::Tally) -> Self;
}

macro_rules! weight {
    ($($t:ty),+: $tally:ty, $one:expr, $widen:expr, $narrow:expr) => {$(
        impl Weight for $t {
            type Tally = $tally;
            const ONE: $tally = $one;
            fn widen(self) -> $tally {
                $widen(self)
            }
            fn narrow(tally: $tally) -> Self {
                $narrow(tally)
            }
        }
    )+};
}

weight!(u32, u64: Wrapping<Self>, Wrapping(1), Wrapping, |tally: Wrapping<Self>| tally.0);
weight!(f32, f64: f64, 1.0, f64::from, |tally| tally as Self);

pub fn run(plan: &Bincount, buffers: &[&Buffer]) -> Option<Result<()>> {
    let [narrow, wide] = match plan.result {
        DType::UInt32 | DType::Int32 => [typed::<u32, u32>, typed::<u64, u32>],
        DType::UInt64 | DType::Int64 => [typed::<u32, u64>, typed::<u64, u64>],
        DType::SFloat => [typed::<u32, f32>, typed::<u64, f32>],
        DType::DFloat => [typed::<u32, f64>, typed::<u64, f64>],
        _ => return None,
    };
    match plan.dtype {
        DType::Int32 => Some(narrow(plan, buffers)),
        DType::Int64 => Some(wide(plan, buffers)),
        _ => None,
    }
}

fn typed<I: Pod + Into<u64> + Sync, W: Weight>(plan: &Bincount, buffers: &[&Buffer]) -> Result<()> {
    let size = plan.rows * plan.len;
    read(buffers, plan.from, size, |values: &[I]| {
        write(buffers, plan.to, plan.rows * plan.bins, |to: &mut [W]| match plan.weights {
            Some(weights) => read(buffers, weights, size, |weights| histograms(plan, values, Some(weights), to)),
            None => histograms(plan, values, None, to),
        })
    })
}

fn histograms<I: Pod + Into<u64> + Sync, W: Weight>(
    &Bincount { rows, len, bins, .. }: &Bincount,
    values: &[I],
    weights: Option<&[W]>,
    to: &mut [W],
) -> Result<()> {
    let tally = |start: usize, end: usize, tallies: &mut [W::Tally]| {
        tallies.fill(Zeroable::zeroed());
        for start in (start..end).step_by(JOB) {
            check_interrupt()?;
            let range = start..end.min(start + JOB);
            add(&values[range.clone()], weights.map(|weights| &weights[range]), tallies);
        }
        Ok(())
    };
    let nanos = rows * (len + bins);
    let pieces = (len / JOB.max(ELEMENTS_PER_BIN * bins)).min(PIECES / rows);
    if pieces <= 1 {
        let per_job = JOB.div_ceil(len + bins);
        return each(to.chunks_mut(per_job * bins).enumerate(), nanos, |(job, to)| {
            if size_of::<W>() == size_of::<W::Tally>() {
                let mut rows = (job * per_job..).zip(to.chunks_mut(bins));
                return rows.try_for_each(|(row, to)| tally(row * len, (row + 1) * len, cast_slice_mut(to)));
            }
            scratch(bins, |tallies| {
                for (row, to) in (job * per_job..).zip(to.chunks_mut(bins)) {
                    tally(row * len, (row + 1) * len, tallies)?;
                    to.iter_mut().zip(&*tallies).for_each(|(to, &tally)| *to = W::narrow(tally));
                }
                Ok(())
            })
        });
    }
    // The padding keeps two threads' tallies off one cache line, and off the lines fetched along with it.
    let (piece_len, pitch) = (len.div_ceil(pieces), bins + 64);
    scratch(rows * pieces * pitch, |tallies| {
        each(tallies.chunks_mut(pitch).enumerate(), nanos, |(job, tallies)| {
            let (row, start) = (job / pieces * len, job % pieces * piece_len);
            tally(row + start, row + len.min(start + piece_len), &mut tallies[..bins])
        })?;
        for (to, tallies) in to.chunks_mut(bins).zip(tallies.chunks_mut(pieces * pitch)) {
            let (first, others) = tallies.split_at_mut(pitch);
            let jobs = to.chunks_mut(JOB / 8).zip(first.chunks_mut(JOB / 8)).enumerate();
            each(jobs, pieces * bins / 4, |(job, (to, totals))| {
                for other in others.chunks(pitch) {
                    let other = &other[job * (JOB / 8)..][..to.len()];
                    totals.iter_mut().zip(other).for_each(|(total, &tally)| *total += tally);
                }
                to.iter_mut().zip(totals).for_each(|(to, total)| *to = W::narrow(*total));
                Ok(())
            })?;
        }
        Ok(())
    })
}

fn add<I: Pod + Into<u64>, W: Weight>(values: &[I], weights: Option<&[W]>, tallies: &mut [W::Tally]) {
    if tallies.len() > FEW_BINS || values.len() < 8 * COPIES * FEW_BINS {
        return visit(values, weights, |_, bin, amount| tallies[bin] += amount);
    }
    // With few bins, each addition would wait for the last one to reach memory, so neighbours use different copies.
    let mut copies: [[W::Tally; COPIES]; FEW_BINS] = [[Zeroable::zeroed(); COPIES]; FEW_BINS];
    visit(values, weights, |copy, bin, amount| copies[bin % FEW_BINS][copy] += amount);
    for (tally, copies) in tallies.iter_mut().zip(copies) {
        copies.into_iter().for_each(|copy| *tally += copy);
    }
}

/// Calls `add` with each element's position modulo [`COPIES`], its bin and its weight.
#[inline(always)]
fn visit<I: Pod + Into<u64>, W: Weight>(
    values: &[I],
    weights: Option<&[W]>,
    mut add: impl FnMut(usize, usize, W::Tally),
) {
    let (groups, rest) = values.as_chunks::<COPIES>();
    let mut add = |copy, value: I, amount| add(copy, value.into() as usize, amount);
    let Some(weights) = weights else {
        groups.iter().for_each(|group| (0..COPIES).for_each(|copy| add(copy, group[copy], W::ONE)));
        return rest.iter().for_each(|&value| add(0, value, W::ONE));
    };
    let (weight_groups, other_weights) = weights.as_chunks::<COPIES>();
    for (group, weights) in groups.iter().zip(weight_groups) {
        (0..COPIES).for_each(|copy| add(copy, group[copy], weights[copy].widen()));
    }
    rest.iter().zip(other_weights).for_each(|(&value, weight)| add(0, value, weight.widen()));
}
