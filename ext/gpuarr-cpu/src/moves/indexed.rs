//! Copies through index arrays, and swaps: both list addresses a batch at a time, then move what lies there.

use std::ptr;

use gpuarr_core::plan::{Copy, Place, Swap};
use gpuarr_core::{Buffer, Error, Result, blocking};

use super::cache::{LINE, STREAMED_BYTES, Streaming, prefetch};
use super::grid::copy_bytes;
use super::offsets::Runs;
use super::{PICOS_PER_BYTE, PICOS_PER_ELEMENT};
use crate::kernels::with_unit;
use crate::simd::vectorized;
use crate::threads;

/// Runs per batch.
const BATCH: usize = 512;
const TASK_BYTES: usize = 64 << 10;
/// How far ahead of the copy its source is asked for.
const AHEAD_BYTES: usize = 4 << 10;

/// Two views of equal size, cut into runs of equal length, and those into tasks.
struct Pairing {
    sides: [Runs; 2],
    runs: usize,
    run_bytes: usize,
    runs_per_task: usize,
    tasks_per_run: usize,
}

impl Pairing {
    fn new(sides: [(&[usize], &Place); 2], unit: usize, buffers: &[&Buffer]) -> Pairing {
        let [mut run, mut other] = sides.map(|(shape, place)| Runs::longest(shape, place, unit));
        while other > 0 {
            (run, other) = (other, run % other);
        }
        Pairing {
            sides: sides.map(|(shape, place)| Runs::new(shape, place, run, buffers)),
            runs: sides[0].0.iter().product::<usize>() / run,
            run_bytes: run * unit,
            runs_per_task: (TASK_BYTES / (run * unit).max(LINE / 4)).max(1),
            tasks_per_run: (run * unit).div_ceil(TASK_BYTES),
        }
    }

    fn tasks(&self) -> usize {
        self.runs.div_ceil(self.runs_per_task) * self.tasks_per_run
    }

    fn nanos(&self) -> usize {
        self.runs.saturating_mul(3 * PICOS_PER_ELEMENT + 2 * self.run_bytes * PICOS_PER_BYTE) / 1000
    }

    /// Calls `visit` with the two sides' addresses for each batch of a task, and the bytes to move at each.
    fn visit(&self, task: usize, visit: impl Fn(&[isize], &[isize], usize)) {
        let first = task / self.tasks_per_run * self.runs_per_task;
        let end = self.runs.min(first + self.runs_per_task);
        let skipped = task % self.tasks_per_run * TASK_BYTES;
        let mut addresses = [[0; BATCH]; 2];
        for start in (first..end).step_by(BATCH) {
            let len = BATCH.min(end - start);
            for (side, addresses) in self.sides.iter().zip(&mut addresses) {
                side.list(start, &mut addresses[..len]);
                // A run that is shared among tasks is alone in each.
                addresses[0] += skipped as isize;
            }
            visit(&addresses[0][..len], &addresses[1][..len], TASK_BYTES.min(self.run_bytes - skipped));
        }
    }
}

pub fn copy(plan: &Copy, buffers: &[&Buffer]) -> Result<()> {
    let pairing = Pairing::new([(&plan.shape, &plan.from), (&plan.shape, &plan.to)], plan.unit, buffers);
    let streams =
        !plan.repeats && pairing.run_bytes >= 4 * LINE && 2 * pairing.runs * pairing.run_bytes > STREAMED_BYTES;
    let work = |tasks: &mut dyn Iterator<Item = usize>| {
        let streaming = Streaming::when(streams);
        for task in tasks {
            // SAFETY: the addresses are of runs in the plan's two views, which are disjoint. Tasks run at once, or
            // stream, only when the target repeats no element.
            pairing.visit(task, |from, to, bytes| unsafe {
                if bytes == plan.unit {
                    with_unit!(bytes, T => from.iter().zip(to).for_each(|(&a, &b)| *(b as *mut T) = *(a as *const T)));
                } else {
                    copy_runs(from, to, bytes, streaming.as_ref());
                }
            });
        }
    };
    if !plan.repeats {
        return threads::share(pairing.tasks(), pairing.nanos(), &work);
    }
    threads::released(pairing.nanos(), || {
        let mut tasks = 0..pairing.tasks();
        work(&mut std::iter::from_fn(|| if blocking::interrupted() { None } else { tasks.next() }));
        if tasks.is_empty() { Ok(()) } else { Err(Error::Interrupted) }
    })
}

/// # Safety
/// Each address is valid for `bytes` bytes, and no source overlaps a target.
unsafe fn copy_runs(from: &[isize], to: &[isize], bytes: usize, streaming: Option<&Streaming>) {
    let ahead = AHEAD_BYTES.div_ceil(bytes.max(2 * LINE));
    vectorized(
        #[inline(always)]
        || {
            for (index, (&source, &target)) in from.iter().zip(to).enumerate() {
                if let Some(&later) = from.get(index + ahead) {
                    prefetch(later as usize, bytes.min(AHEAD_BYTES));
                }
                // SAFETY: the caller vouches for both runs.
                unsafe {
                    match streaming {
                        Some(streaming) => streaming.copy(source as *const u8, target as *mut u8, bytes),
                        None => copy_bytes(source as *const u8, target as *mut u8, bytes),
                    }
                }
            }
        },
    );
}

/// Half a swap would lose data, so it is never interrupted.
pub fn swap(plan: &Swap, buffers: &[&Buffer]) -> Result<()> {
    let pairing = Pairing::new(plan.sides.each_ref().map(|(shape, place)| (&shape[..], place)), plan.unit, buffers);
    let exchange = |left: &[isize], right: &[isize], bytes: usize| {
        let pairs = left.iter().zip(right);
        // SAFETY: the addresses are of runs in the plan's two views, which are disjoint and repeat no element.
        unsafe {
            if bytes == plan.unit {
                with_unit!(bytes, T => pairs.for_each(|(&a, &b)| ptr::swap(a as *mut T, b as *mut T)));
            } else {
                pairs.for_each(|(&a, &b)| ptr::swap_nonoverlapping(a as *mut u8, b as *mut u8, bytes));
            }
        }
    };
    blocking::shielded(|| threads::for_each(pairing.tasks(), pairing.nanos(), |task| pairing.visit(task, exchange)))
}
