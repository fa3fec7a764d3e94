//! Sliding sums of products, for a block of neighbouring results at a time, which stays in registers.

use std::num::Wrapping;
use std::ops::{AddAssign, Mul};

use bytemuck::Pod;
use gpuarr_core::plan::Correlate;
use gpuarr_core::{Buffer, Result, with_dtype};

use crate::simd::vectorized;
use crate::threads::jobs::{JOB, each, read, write};

const BLOCK: usize = 64;
/// This many products are summed apart before they join the total, so that a float total does not stall.
const RUN: usize = 256;

pub fn run(plan: &Correlate, buffers: &[&Buffer]) -> Option<Result<()>> {
    with_dtype!([Int32 Wrapping<u32>, Int64 Wrapping<u64>, SFloat f32, DFloat f64], plan.dtype,
        T => Some(typed::<T>(plan, buffers)), else None)
}

fn typed<T: Pod + AddAssign + Mul<Output = T> + Send + Sync>(plan: &Correlate, buffers: &[&Buffer]) -> Result<()> {
    let (&Correlate { rows, len, taps, span, lead, count, .. }, pieces) = (plan, plan.pieces());
    let (size, per_job) = (rows * pieces * count, (8 * JOB / (span + 8)).next_multiple_of(BLOCK).max(BLOCK));
    let job = |signal: &[T], weights: &[T], mut at: usize, mut to: &mut [T]| {
        while !to.is_empty() {
            let (line, start) = (at / count, at % count);
            let (row, first) = (&signal[line / pieces * len..][..len], line % pieces * span);
            let (part, weights) = (to.len().min(count - start), &weights[first..taps.min(first + span)]);
            let shift = (start + first) as isize - lead as isize;
            let blocks = to.split_off_mut(..part).expect("the part is no longer than the rest").chunks_mut(BLOCK);
            vectorized(
                #[inline(always)]
                || {
                    for (shift, block) in (shift..).step_by(BLOCK).zip(blocks) {
                        sum_block(row, weights, shift, block);
                    }
                },
            );
            at += part;
        }
    };
    read(buffers, plan.from, rows * len, |signal| {
        read(buffers, plan.weights, taps, |weights| {
            write(buffers, plan.to, size, |to: &mut [T]| {
                each(to.chunks_mut(per_job).enumerate(), size.saturating_mul(span + 8) / 32, |(number, to)| {
                    job(signal, weights, number * per_job, to);
                    Ok(())
                })
            })
        })
    })
}

/// Sets `to[lane]` to the sum of `weights[tap] * row[shift + lane + tap]` over the taps that fall inside the row.
#[inline(always)]
fn sum_block<T: Pod + AddAssign + Mul<Output = T>>(row: &[T], weights: &[T], shift: isize, to: &mut [T]) {
    let (len, lanes) = (row.len() as isize, to.len() as isize);
    let tap_at = |position: isize| (position - shift).clamp(0, weights.len() as isize) as usize;
    // Between `first` and `last`, a whole block lies inside the row.
    let (first, end) = (tap_at(0), tap_at(len));
    let last = tap_at(len + 1 - BLOCK as isize).max(first);
    let mut totals = [T::zeroed(); BLOCK];
    for start in (first..last).step_by(RUN) {
        let (mut sums, run) = ([T::zeroed(); BLOCK], &weights[start..last.min(start + RUN)]);
        for (&weight, window) in run.iter().zip(row[(shift + start as isize) as usize..].windows(BLOCK)) {
            (0..BLOCK).for_each(|lane| sums[lane] += weight * window[lane]);
        }
        (0..BLOCK).for_each(|lane| totals[lane] += sums[lane]);
    }
    match <&mut [T; BLOCK]>::try_from(&mut *to) {
        Ok(whole) => *whole = totals,
        Err(_) => to.copy_from_slice(&{ totals }[..lanes as usize]),
    }
    for tap in (tap_at(1 - lanes)..first).chain(last..end) {
        let (position, weight) = (shift + tap as isize, weights[tap]);
        let inside = to[(-position).max(0) as usize..].iter_mut().zip(&row[position.max(0) as usize..]);
        inside.for_each(|(total, &element)| *total += weight * element);
    }
}
