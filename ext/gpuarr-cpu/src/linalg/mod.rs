//! Factorisations and solves.

mod batch;
mod problems;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use gpuarr_core::plan::linalg::{Form, Linalg, Routine};
use gpuarr_core::{Backend, Buffer, DType, Device, Error, Result};
use gpuarr_linalg::{Field, MatMut, MatRef, NoMemory, Task};
use num_complex::Complex64;
use smallvec::SmallVec;

use batch::{Batch, Inputs, Outputs, sizes};
pub use problems::answer;

pub fn run(plan: &Linalg, buffers: &[&Buffer]) -> Option<Result<()>> {
    let run_on = match plan.dtype {
        DType::DFloat => on_one::<f64>,
        DType::DComplex => on_one::<Complex64>,
        _ => return None,
    };
    let batch = Batch::of(plan, sizes(&plan.input_parts()), sizes(&plan.output_parts()));
    let inputs: SmallVec<[_; 3]> = plan.inputs.iter().map(|input| (buffers[input.slot], input.offset)).collect();
    let work = |inputs: Inputs, outputs: Outputs, _: &mut [u8], threads| run_on(plan, inputs, outputs, threads);
    Some(batch.run(&inputs, &buffers[inputs.len()..], 0, &work))
}

/// Runs a task, and gives its status.
fn perform<T: Field>(task: Task<T>, threads: usize) -> Result<usize> {
    T::run(task, threads).map_err(|NoMemory(requested)| Error::OutOfMemory {
        device: Device::Cpu,
        requested,
        in_use: crate::backend::Host.bytes_in_use(),
    })
}

/// An empty slice need not be aligned.
fn typed<T: Pod>(bytes: &mut [u8]) -> &mut [T] {
    if bytes.is_empty() { &mut [] } else { cast_slice_mut(bytes) }
}

fn matrix<T: Pod>(bytes: &[u8], rows: usize) -> MatRef<'_, T> {
    MatRef::from_column_major_slice(cast_slice(bytes), rows, bytes.len() / size_of::<T>() / rows)
}

fn result<T: Pod>(bytes: &mut [u8], rows: usize) -> MatMut<'_, T> {
    let columns = bytes.len() / size_of::<T>() / rows;
    MatMut::from_column_major_slice_mut(typed(bytes), rows, columns)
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
            let vectors = [result(second, m), result(third, m)];
            (Task::Eig { matrix: matrix(a, m), values: cast_slice_mut(first), vectors }, fourth)
        }
    };
    let outcome = perform(task, threads)?;
    status.copy_from_slice(&(outcome as i32).to_ne_bytes()[..status.len()]);
    Ok(())
}
