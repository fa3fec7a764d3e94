//! The eigenvalues of general matrices.

use faer::diag::DiagMut;
use faer::dyn_stack::MemStack;
use faer::linalg::evd::{ComputeEigenvectors, EvdError, evd_cplx, evd_real, evd_scratch};
use faer::reborrow::ReborrowMut;
use faer::traits::math_utils::{abs1, mul_real};
use faer::{ColMut, MatMut, MatRef, Par};
use num_complex::Complex64;

use crate::matrices::{column, normalized, wanted, workspace};
use crate::task::{Field, Result, Status};

/// Balancing ends after this many sweeps at the latest. It usually takes a few.
const SWEEPS: usize = 64;
/// A row is scaled by at most this, or its reciprocal.
const MOST_SCALE: f64 = 1e100;
/// Balancing can cost the vectors digits, so it must shrink the matrix by at least this.
const LEAST_GAIN: f64 = 16.0;

type Outcome = std::result::Result<(), EvdError>;
type Vectors<'a, T> = [Option<MatMut<'a, T>>; 2];
pub type Solver<T> = fn(MatRef<T>, &mut [Complex64], Vectors<T>, Par, &mut MemStack) -> Outcome;

fn diagonal<T>(values: &mut [T]) -> DiagMut<'_, T> {
    ColMut::from_slice_mut(values).as_diagonal_mut()
}

pub fn real(
    a: MatRef<f64>,
    values: &mut [Complex64],
    [left, right]: Vectors<f64>,
    par: Par,
    stack: &mut MemStack,
) -> Outcome {
    let (mut re, mut im) = (vec![0.0; values.len()], vec![0.0; values.len()]);
    evd_real(a, diagonal(&mut re), diagonal(&mut im), left, right, par, stack, Default::default())?;
    values.iter_mut().zip(re.into_iter().zip(im)).for_each(|(value, (re, im))| *value = Complex64::new(re, im));
    Ok(())
}

pub fn complex(
    a: MatRef<Complex64>,
    values: &mut [Complex64],
    [left, right]: Vectors<Complex64>,
    par: Par,
    stack: &mut MemStack,
) -> Outcome {
    evd_cplx(a, diagonal(values), left, right, par, stack, Default::default())
}

pub fn eig<T: Field>(
    matrix: MatRef<T>,
    values: &mut [Complex64],
    mut left: MatMut<T>,
    mut right: MatMut<T>,
    par: Par,
) -> Result<Status> {
    let (plain, scale) = normalized(matrix, false)?;
    let (mut balanced, _) = normalized(matrix, false)?;
    let weights = balance(balanced.as_mut());
    let is_graded = balanced.norm_l2() * LEAST_GAIN < plain.norm_l2();
    let (matrix, weights) = if is_graded { (balanced, weights) } else { (plain, Vec::new()) };
    let any = |columns| if columns > 0 { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
    let [has_left, has_right] = [left.ncols(), right.ncols()].map(any);
    let mut memory = workspace(evd_scratch::<T>(values.len(), has_left, has_right, par, Default::default()))?;
    let vectors = [wanted(left.rb_mut()), wanted(right.rb_mut())];
    let outcome = T::EIG(matrix.as_ref(), values, vectors, par, MemStack::new(&mut memory));
    values.iter_mut().for_each(|value| *value *= scale);
    for (mut vectors, power) in [(left, -1), (right, 1)] {
        for number in 0..vectors.ncols() {
            let elements = column(vectors.rb_mut(), number).iter_mut().zip(&weights);
            elements.for_each(|(element, weight)| *element = mul_real(element, &weight.powi(power)));
        }
    }
    Ok((outcome.is_err() || values.iter().any(|value| value.is_nan())).into())
}

/// Makes each row about as large as its column, by a similarity with the powers of two that it returns. Without it, a
/// graded matrix, such as a polynomial's companion, loses its small eigenvalues.
fn balance<T: Field>(mut matrix: MatMut<T>) -> Vec<f64> {
    let n = matrix.nrows();
    let mut weights = vec![1.0; n];
    for _ in 0..SWEEPS {
        let mut settled = true;
        for (step, weight) in weights.iter_mut().enumerate() {
            let down: f64 = (0..n).map(|row| abs1(&matrix[(row, step)])).sum();
            let across: f64 = (0..n).map(|number| abs1(&matrix[(step, number)])).sum();
            let factor = ((across / down).log2() / 2.0).round().exp2();
            let is_in_range = (MOST_SCALE.recip()..MOST_SCALE).contains(&(*weight * factor));
            if is_in_range && down * factor + across / factor < 0.95 * (down + across) {
                for other in (0..n).filter(|&other| other != step) {
                    matrix[(other, step)] = mul_real(&matrix[(other, step)], &factor);
                    matrix[(step, other)] = mul_real(&matrix[(step, other)], &factor.recip());
                }
                (*weight, settled) = (*weight * factor, false);
            }
        }
        if settled {
            break;
        }
    }
    weights
}
