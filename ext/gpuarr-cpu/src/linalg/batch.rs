//! Work on each matrix of a batch. The threads share the matrices, or else the work on each one.

use gpuarr_core::plan::linalg::{Linalg, Part};
use gpuarr_core::{Buffer, Result};

use crate::threads;
use crate::threads::jobs::{check_interrupt, each, scratch};

const STEPS_PER_NANO: f32 = 20.0;
/// A job of small matrices is not made shorter than this.
const JOB_NANOS: usize = 20_000;
/// The least work on one matrix that is worth a thread of its own.
const NANOS_PER_THREAD: usize = 400_000;
/// A matrix of fewer elements has no step that is long enough to share.
const LEAST_SHARED: usize = 1 << 13;

/// An operand that the work lacks is empty.
pub type Inputs<'a> = [&'a [u8]; 3];
pub type Outputs<'a> = [&'a mut [u8]; 4];
/// Takes one matrix's share of the operands, memory to work in, and the number of threads that it may use.
type Work<'a> = &'a (dyn Fn(Inputs, Outputs, &mut [u8], usize) -> Result<()> + Sync);

pub struct Batch {
    count: usize,
    /// The threads that work on each matrix.
    helpers: usize,
    /// The time of one matrix,
    nanos: usize,
    /// and its bytes in each input and output.
    taken: [usize; 4],
    given: [usize; 4],
}

pub fn sizes(parts: &[Part]) -> [usize; 4] {
    std::array::from_fn(|number| parts.get(number).map_or(0, Part::bytes))
}

impl Batch {
    /// `main` is the routine that takes most of the time.
    pub fn of(main: &Linalg, taken: [usize; 4], given: [usize; 4]) -> Batch {
        let (count, nanos) = (main.batch, (main.steps() / STEPS_PER_NANO) as usize + 100);
        // With a matrix or two for each thread, sharing the batch is better than sharing the work on each.
        let is_shared = main.m * main.n >= LEAST_SHARED && count < threads::count();
        let helpers = if is_shared { threads::count().min(nanos / NANOS_PER_THREAD) } else { 1 };
        Batch { count, helpers, nanos, taken, given }
    }

    pub fn run(&self, inputs: &[(&Buffer, usize)], outputs: &[&Buffer], work_bytes: usize, work: Work) -> Result<()> {
        let &Batch { count, helpers, nanos, taken, given } = self;
        let per_job = if helpers > 1 { count } else { JOB_NANOS / nanos + 1 };
        self.lend(inputs, outputs, |inputs, mut outputs| {
            let jobs = (0..count).step_by(per_job).map(|first| {
                let len = per_job.min(count - first);
                (first..first + len, split_off(&mut outputs, given, len))
            });
            each(jobs, nanos.saturating_mul(count), |(mut numbers, mut outputs)| {
                scratch(work_bytes, |memory| {
                    numbers.try_for_each(|number| {
                        let inputs = std::array::from_fn(|slot| &inputs[slot][number * taken[slot]..][..taken[slot]]);
                        let outputs = split_off(&mut outputs, given, 1);
                        if nanos > JOB_NANOS {
                            check_interrupt()?;
                        }
                        threads::in_pool(helpers, |threads| work(inputs, outputs, memory, threads))
                    })
                })
            })
        })
    }

    /// Lends every operand at once.
    fn lend<R>(&self, inputs: &[(&Buffer, usize)], outputs: &[&Buffer], work: impl FnOnce(Inputs, Outputs) -> R) -> R {
        self.write(outputs, 0, |a| {
            self.write(outputs, 1, |b| {
                self.write(outputs, 2, |c| {
                    self.write(outputs, 3, |d| {
                        let outputs = [a, b, c, d];
                        self.read(inputs, 0, |a| {
                            self.read(inputs, 1, |b| self.read(inputs, 2, |c| work([a, b, c], outputs)))
                        })
                    })
                })
            })
        })
    }

    fn read<R>(&self, inputs: &[(&Buffer, usize)], slot: usize, work: impl FnOnce(&[u8]) -> R) -> R {
        match inputs.get(slot) {
            Some(&(buffer, offset)) => buffer.with_bytes(offset, self.count * self.taken[slot], work),
            None => work(&[]),
        }
    }

    fn write<R>(&self, outputs: &[&Buffer], slot: usize, work: impl FnOnce(&mut [u8]) -> R) -> R {
        match outputs.get(slot) {
            Some(buffer) => buffer.with_bytes_mut(0, self.count * self.given[slot], work),
            None => work(&mut []),
        }
    }
}

fn split_off<'a>(outputs: &mut Outputs<'a>, sizes: [usize; 4], count: usize) -> Outputs<'a> {
    std::array::from_fn(|slot| outputs[slot].split_off_mut(..count * sizes[slot]).expect("all matrices were lent"))
}
