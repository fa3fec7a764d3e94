//! Whole problems. Each matrix is checked, factored and used while it is in cache.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::{Pod, cast_slice, from_bytes_mut};
use gpuarr_core::plan::{Problem, Question};
use gpuarr_core::{Buffer, Result};
use gpuarr_linalg::{Answer, Field, Fit, Task};
use num_complex::Complex64;

use super::batch::{Batch, Inputs, Outputs, sizes};
use super::{perform, typed};

pub fn answer(problem: &Problem, inputs: &[(&Buffer, usize)], outputs: &[&Buffer]) -> Result<bool> {
    let answer_one = if problem.dtype.is_complex() { answer_one::<Complex64> } else { answer_one::<f64> };
    let taken = [problem.n, problem.sides, 0, 0].map(|columns| problem.m * columns * problem.dtype.size());
    let is_answered = AtomicBool::new(true);
    let work = |inputs: Inputs, outputs: Outputs, memory: &mut [u8], threads| {
        if is_answered.load(Relaxed) && !answer_one(problem, inputs, outputs, memory, threads)? {
            is_answered.store(false, Relaxed);
        }
        Ok(())
    };
    Batch::of(&problem.main_routine(), taken, sizes(&problem.output_parts())).run(inputs, outputs, taken[0], &work)?;
    Ok(is_answered.into_inner())
}

/// With no early exit, the loop is vectorised.
fn is_finite(bytes: &[u8]) -> bool {
    bytes.is_empty() || cast_slice::<u8, f64>(bytes).iter().fold(true, |all, part| all & (part * 0.0 == 0.0))
}

fn answer_one<T: Field + Pod>(
    problem: &Problem,
    [matrix, sides, _]: Inputs,
    [first, second, third, fourth]: Outputs,
    memory: &mut [u8],
    threads: usize,
) -> Result<bool> {
    if !is_finite(matrix) || !is_finite(sides) {
        return Ok(false);
    }
    let answer: Answer<T> = match problem.question {
        Question::Solve => Answer::Solve { sides: cast_slice(sides), solutions: typed(first) },
        Question::Inverse => Answer::Inverse(typed(first)),
        Question::Determinant => Answer::Determinant(from_bytes_mut(first)),
        Question::LogDeterminant => {
            Answer::LogDeterminant { sign: from_bytes_mut(first), logarithm: from_bytes_mut(second) }
        }
        Question::Cholesky { lower } => Answer::Cholesky { lower, factor: typed(first) },
        Question::Eigh { lower, .. } => Answer::Eigh { lower, values: typed(first), vectors: typed(second) },
        Question::Eig { .. } => Answer::Eig { values: typed(first), vectors: [typed(second), typed(third)] },
        Question::Svd(_) => Answer::Svd { values: typed(first), u: typed(second), vh: typed(third) },
        Question::LeastSquares { cutoff } => {
            let (solutions, residuals, rank) = (typed(first), typed(second), from_bytes_mut(third));
            let fit = Fit { solutions, residuals, rank, singular_values: typed(fourth) };
            Answer::LeastSquares { sides: cast_slice(sides), cutoff, fit }
        }
    };
    let task = Task::Whole { matrix: cast_slice(matrix), n: problem.n, answer, work: typed(memory) };
    Ok(perform(task, threads)? == 0)
}
