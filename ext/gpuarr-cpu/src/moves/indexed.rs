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

/// The rows and columns that are moved together where a view's memory runs down its columns.
const BAND: [usize; 2] = [32, 64];
/// A band of longer rows would be too long a task.
const LONGEST_BAND: usize = 1 << 17;

/// Two views of equal size, cut into runs of equal length, and those into tasks.
struct Pairing {
    sides: [Runs; 2],
    runs: usize,
    run_bytes: usize,
    runs_per_task: usize,
    tasks_per_run: usize,
    /// Where single elements lie in rows that are all alike: the rows' number and length, and each side's stride.
    sheet: Option<([usize; 2], [isize; 2])>,
    /// The most columns of a sheet in one batch.
    batch_width: usize,
}

/// The addresses of some runs on each side. They stand for `rows` such lists, `strides` apart.
struct Batch<'a> {
    sides: [&'a [isize]; 2],
    bytes: usize,
    rows: isize,
    strides: [isize; 2],
}

impl Batch<'_> {
    #[inline(always)]
    fn pairs(&self, visit: impl Fn(isize, isize)) {
        for row in 0..self.rows {
            for (a, b) in self.sides[0].iter().zip(self.sides[1]) {
                visit(a + row * self.strides[0], b + row * self.strides[1]);
            }
        }
    }
}

impl Pairing {
    fn new(sides: [(&[usize], &Place); 2], unit: usize, in_order: bool, buffers: &[&Buffer]) -> Pairing {
        let [mut run, mut other] = sides.map(|(shape, place)| Runs::longest(shape, place, unit));
        while other > 0 {
            (run, other) = (other, run % other);
        }
        let runs = sides[0].0.iter().product::<usize>() / run;
        let sides = sides.map(|(shape, place)| Runs::new(shape, place, run, buffers));
        let sheet = match sides.each_ref().map(Runs::sheet) {
            [(shape, Some(a)), (other, Some(b))] if shape == other && run == 1 => Some((shape, [a, b])),
            _ => None,
        };
        let is_banded = |&([_, width], steps): &([usize; 2], [isize; 2])| {
            !in_order && (BAND[1]..=LONGEST_BAND).contains(&width) && steps.contains(&(unit as isize))
        };
        let band = sheet.filter(is_banded).map(|([_, width], _)| BAND[0] * width);
        Pairing {
            sides,
            runs,
            sheet: sheet.filter(|([_, width], _)| *width <= BATCH || band.is_some()),
            batch_width: if band.is_some() { BAND[1] } else { BATCH },
            run_bytes: run * unit,
            runs_per_task: band.unwrap_or((TASK_BYTES / (run * unit).max(LINE / 4)).max(1)),
            tasks_per_run: (run * unit).div_ceil(TASK_BYTES),
        }
    }

    fn tasks(&self) -> usize {
        self.runs.div_ceil(self.runs_per_task) * self.tasks_per_run
    }

    fn nanos(&self) -> usize {
        self.runs.saturating_mul(3 * PICOS_PER_ELEMENT + 2 * self.run_bytes * PICOS_PER_BYTE) / 1000
    }

    /// Goes through a task, in row-major order if that was asked for.
    fn visit(&self, task: usize, visit: impl Fn(Batch)) {
        let mut start = task / self.tasks_per_run * self.runs_per_task;
        let end = self.runs.min(start + self.runs_per_task);
        let skipped = task % self.tasks_per_run * TASK_BYTES;
        let mut addresses = [[0; BATCH]; 2];
        while start < end {
            let (mut len, mut rows, mut strides) = (BATCH.min(end - start), 1, [0; 2]);
            if let Some(([height, width], steps)) = self.sheet {
                (len, strides) = ((end - start).min(width - start % width), steps);
                if len == width {
                    rows = (height - start / width % height).min((end - start) / width);
                }
            }
            for column in (0..len).step_by(self.batch_width) {
                let len = self.batch_width.min(len - column);
                for (side, addresses) in self.sides.iter().zip(&mut addresses) {
                    side.list(start + column, &mut addresses[..len]);
                    // A run that is shared among tasks is alone in each.
                    addresses[0] += skipped as isize;
                }
                let (sides, bytes) =
                    ([&addresses[0][..len], &addresses[1][..len]], TASK_BYTES.min(self.run_bytes - skipped));
                visit(Batch { sides, bytes, rows: rows as isize, strides });
            }
            start += rows * len;
        }
    }
}

pub fn copy(plan: &Copy, buffers: &[&Buffer]) -> Result<()> {
    let pairing = Pairing::new([(&plan.shape, &plan.from), (&plan.shape, &plan.to)], plan.unit, plan.repeats, buffers);
    let streams =
        !plan.repeats && pairing.run_bytes >= 4 * LINE && 2 * pairing.runs * pairing.run_bytes > STREAMED_BYTES;
    let work = |tasks: &mut dyn Iterator<Item = usize>| {
        let streaming = Streaming::when(streams);
        for task in tasks {
            // SAFETY: the addresses are of runs in the plan's two views, which are disjoint. Tasks run at once, or
            // stream, only when the target repeats no element.
            pairing.visit(task, |batch| unsafe {
                if batch.bytes == plan.unit {
                    with_unit!(plan.unit, T => batch.pairs(|from, to| *(to as *mut T) = *(from as *const T)));
                } else {
                    copy_runs(batch.sides[0], batch.sides[1], batch.bytes, streaming.as_ref());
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

pub fn swap(plan: &Swap, buffers: &[&Buffer]) -> Result<()> {
    let pairing =
        Pairing::new(plan.sides.each_ref().map(|(shape, place)| (&shape[..], place)), plan.unit, false, buffers);
    // SAFETY: the addresses are of runs in the plan's two views, which are disjoint and repeat no element.
    let exchange = |batch: Batch| unsafe {
        if batch.bytes == plan.unit {
            with_unit!(plan.unit, T => batch.pairs(|a, b| ptr::swap(a as *mut T, b as *mut T)));
        } else {
            batch.pairs(|a, b| ptr::swap_nonoverlapping(a as *mut u8, b as *mut u8, batch.bytes));
        }
    };
    threads::for_each(pairing.tasks(), pairing.nanos(), |task| pairing.visit(task, exchange))
}
