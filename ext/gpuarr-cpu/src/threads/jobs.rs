//! Typed views of buffers, and work that is handed to threads as values, so that each job owns what it writes.

use std::sync::Mutex;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use gpuarr_core::plan::Dense;
use gpuarr_core::{Buffer, Error, Result, blocking};

use crate::{memory, threads};

/// The elements in a job of streaming work: a few tens of microseconds.
pub const JOB: usize = 1 << 15;

pub fn read<T: Pod, R>(buffers: &[&Buffer], operand: Dense, len: usize, work: impl FnOnce(&[T]) -> R) -> R {
    buffers[operand.slot].with_bytes(operand.offset, len * size_of::<T>(), |bytes| work(cast_slice(bytes)))
}

pub fn write<T: Pod, R>(buffers: &[&Buffer], operand: Dense, len: usize, work: impl FnOnce(&mut [T]) -> R) -> R {
    buffers[operand.slot].with_bytes_mut(operand.offset, len * size_of::<T>(), |bytes| work(cast_slice_mut(bytes)))
}

/// Lends pooled memory with arbitrary contents.
pub fn scratch<T: Pod>(len: usize, work: impl FnOnce(&mut [T]) -> Result<()>) -> Result<()> {
    write(&[&memory::allocate(len * size_of::<T>())?], Dense { slot: 0, offset: 0 }, len, work)
}

pub fn check_interrupt() -> Result<()> {
    if blocking::interrupted() { Err(Error::Interrupted) } else { Ok(()) }
}

/// Runs every job, on several threads if `nanos`, the time that all would take on one, is worth it.
/// A lone job stays on the calling thread, and may itself use the others.
pub fn each<J>(
    mut jobs: impl ExactSizeIterator<Item = J> + Send,
    nanos: usize,
    work: impl Fn(J) -> Result<()> + Sync,
) -> Result<()> {
    let count = jobs.len();
    if count == 1 {
        return threads::released(nanos, || jobs.try_for_each(&work));
    }
    let (jobs, outcome) = (Mutex::new(jobs), Mutex::new(Ok(())));
    threads::for_each(count, nanos, |_| {
        let job = jobs.lock().expect("taking a job does not panic").next();
        if let Some(Err(error)) = job.map(&work) {
            *outcome.lock().expect("noting an error does not panic") = Err(error);
        }
    })?;
    outcome.into_inner().expect("noting an error does not panic")
}
