//! Factorisations and solves. The threads share the matrices of a batch, or else the work on each one.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use gpuarr_core::plan::linalg::{Form, Linalg, Part, Routine};
use gpuarr_core::{Backend, Buffer, DType, Device, Error, Result};
use gpuarr_linalg::{Field, MatMut, MatRef, NoMemory, Task};
use num_complex::Complex64;

use super::jobs::{check_interrupt, each};
use crate::threads;

const STEPS_PER_NANO: f32 = 20.0;
/// A job of small matrices is not made shorter than this.
const JOB_NANOS: usize = 20_000;
/// The least work on one matrix that is worth a thread of its own.
const NANOS_PER_THREAD: usize = 400_000;

pub fn run(plan: &Linalg, buffers: &[&Buffer]) -> Option<Result<()>> {
    let run_on = match plan.dtype {
        DType::DFloat => on_one::<f64>,
        DType::DComplex => on_one::<Complex64>,
        _ => return None,
    };
    let sizes = |parts: &[Part]| std::array::from_fn(|number| parts.get(number).map_or(0, Part::bytes));
    let (taken, given): ([usize; 4], [usize; 4]) = (sizes(&plan.input_parts()), sizes(&plan.output_parts()));
    let nanos = (plan.steps() / STEPS_PER_NANO) as usize + 100;
    // With a matrix or two for each thread, sharing the batch is better than sharing the work on each.
    let helpers = if plan.batch < threads::count() { threads::count().min(nanos / NANOS_PER_THREAD) } else { 1 };
    let per_job = if helpers > 1 { plan.batch } else { JOB_NANOS / nanos + 1 };

    Some(lend(plan, buffers, taken, given, |inputs, mut outputs| {
        let jobs = (0..plan.batch).step_by(per_job).map(|first| {
            let count = per_job.min(plan.batch - first);
            (first..first + count, split_off(&mut outputs, given, count))
        });
        each(jobs, nanos.saturating_mul(plan.batch), |(mut numbers, mut outputs)| {
            numbers.try_for_each(|number| {
                let inputs = std::array::from_fn(|slot| &inputs[slot][number * taken[slot]..][..taken[slot]]);
                let outputs = split_off(&mut outputs, given, 1);
                if nanos > JOB_NANOS {
                    check_interrupt()?;
                }
                threads::in_pool(helpers, |threads| run_on(plan, inputs, outputs, threads))
            })
        })
    }))
}

type Inputs<'a> = [&'a [u8]; 3];
type Outputs<'a> = [&'a mut [u8]; 4];

fn split_off<'a>(outputs: &mut Outputs<'a>, sizes: [usize; 4], count: usize) -> Outputs<'a> {
    std::array::from_fn(|slot| outputs[slot].split_off_mut(..count * sizes[slot]).expect("the plan was checked"))
}

/// Lends every operand at once. One that the routine lacks is empty.
fn lend(
    plan: &Linalg,
    buffers: &[&Buffer],
    taken: [usize; 4],
    given: [usize; 4],
    work: impl FnOnce(Inputs, Outputs) -> Result<()>,
) -> Result<()> {
    fn read<R>(from: Option<(&Buffer, usize)>, len: usize, work: impl FnOnce(&[u8]) -> R) -> R {
        match from {
            Some((buffer, offset)) => buffer.with_bytes(offset, len, work),
            None => work(&[]),
        }
    }
    fn write<R>(to: Option<&Buffer>, len: usize, work: impl FnOnce(&mut [u8]) -> R) -> R {
        match to {
            Some(buffer) => buffer.with_bytes_mut(0, len, work),
            None => work(&mut []),
        }
    }
    let from = |number: usize| plan.inputs.get(number).map(|input| (buffers[input.slot], input.offset));
    let to = |number: usize| buffers.get(plan.inputs.len() + number).copied();
    let (taken, given) = (taken.map(|len| len * plan.batch), given.map(|len| len * plan.batch));
    let with_inputs = |outputs: Outputs| {
        read(from(0), taken[0], |a| read(from(1), taken[1], |b| read(from(2), taken[2], |c| work([a, b, c], outputs))))
    };
    write(to(0), given[0], |a| {
        write(to(1), given[1], |b| write(to(2), given[2], |c| write(to(3), given[3], |d| with_inputs([a, b, c, d]))))
    })
}

fn matrix<T: Pod>(bytes: &[u8], rows: usize) -> MatRef<'_, T> {
    MatRef::from_column_major_slice(cast_slice(bytes), rows, bytes.len() / size_of::<T>() / rows)
}

fn result<T: Pod>(bytes: &mut [u8], rows: usize) -> MatMut<'_, T> {
    let columns = bytes.len() / size_of::<T>() / rows;
    MatMut::from_column_major_slice_mut(if columns == 0 { &mut [] } else { cast_slice_mut(bytes) }, rows, columns)
}

fn copied<'a, T: Pod>(to: &'a mut [u8], from: &[u8], rows: usize) -> MatMut<'a, T> {
    to.copy_from_slice(from);
    result(to, rows)
}

fn on_one<T: Field + Pod>(plan: &Linalg, inputs: Inputs, outputs: Outputs, threads: usize) -> Result<()> {
    let (&Linalg { m, n, .. }, [a, b, pivots], [first, second, third, fourth]) = (plan, inputs, outputs);
    let (task, status): (Task<T>, &mut [u8]) = match plan.routine {
        Routine::Lu => (Task::Lu { matrix: copied(first, a, m), pivots: cast_slice_mut(second) }, third),
        Routine::LuSolve(form) => {
            let (factors, pivots, sides) = (matrix(a, m), cast_slice(pivots), copied(first, b, m));
            let (transposed, conjugate) = (form != Form::Plain, form == Form::Adjoint);
            (Task::LuSolve { factors, pivots, sides, transposed, conjugate }, second)
        }
        Routine::Cholesky => (Task::Cholesky { matrix: copied(first, a, m) }, second),
        Routine::Triangular { lower, form } => {
            let (stored, sides) = (matrix(a, m), copied(first, b, m));
            let (matrix, lower) = if form == Form::Plain { (stored, lower) } else { (stored.transpose(), !lower) };
            (Task::Triangular { matrix, sides, lower, conjugate: form == Form::Adjoint }, second)
        }
        Routine::Qr(_) => {
            (Task::Qr { matrix: copied(first, a, m), factors: cast_slice_mut(second), q: result(third, m) }, fourth)
        }
        Routine::Svd(_) => {
            let (u, vh) = (result(second, m), result(third, n));
            (Task::Svd { matrix: matrix(a, m), values: cast_slice_mut(first), u, vh }, fourth)
        }
        Routine::Eigh { .. } => {
            (Task::Eigh { matrix: matrix(a, m), values: cast_slice_mut(first), vectors: result(second, m) }, third)
        }
        Routine::Eig { .. } => {
            let (left, right) = (result(second, m), result(third, m));
            (Task::Eig { matrix: matrix(a, m), values: cast_slice_mut(first), left, right }, fourth)
        }
    };
    let outcome = T::run(task, threads).map_err(|NoMemory(requested)| Error::OutOfMemory {
        device: Device::Cpu,
        requested,
        in_use: crate::backend::Host.bytes_in_use(),
    })?;
    status.copy_from_slice(&(outcome as i32).to_ne_bytes()[..status.len()]);
    Ok(())
}
