//! Singular values, and the eigenvalues of self-adjoint matrices.

use faer::dyn_stack::MemStack;
use faer::linalg::evd::{ComputeEigenvectors, SelfAdjointEvdParams, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::svd::{self, ComputeSvdVectors, SvdParams};
use faer::perm::swap_cols_idx;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::math_utils::{abs1, abs2, conj, from_f64, mul_real, one, real, sub};
use faer::{Accum, Auto, Mat, MatMut, MatRef, Par};

use crate::matrices::{normalized, wanted, workspace, zeros};
use crate::qr::{Reflectors, set_identity};
use crate::task::{Field, Result, Status};
use crate::values::{eigenvalues, singular_values};

/// A matrix with this many times more rows than columns is first reduced to a square one.
const TALL: f64 = 1.6;
/// The size from which dividing and conquering beats plain iteration.
const DIVIDED: usize = 128;
const NEVER_DIVIDED: usize = usize::MAX;

fn store_values<T: Field>(found: &Mat<T>, values: &mut [f64]) {
    values.iter_mut().zip(found.col_as_slice(0)).for_each(|(value, found)| *value = real(found));
}

/// Sorts values, and their columns of `vectors` with them. On some matrices of low rank, faer leaves them out of order.
fn sort_downwards<T: Field>(values: &mut [f64], mut vectors: [MatMut<T>; 2]) {
    if values.is_sorted_by(|a, b| a >= b) {
        return;
    }
    for first in 0..values.len() {
        let largest = (first..values.len()).fold(first, |best, at| if values[at] > values[best] { at } else { best });
        values.swap(first, largest);
        vectors.iter_mut().for_each(|vectors| swap_cols_idx(vectors.rb_mut(), first, largest));
    }
}

/// Runs `solve` with the size from which it may divide and conquer, and again with plain iteration if it reports a miss.
///
/// On some clusters of nearly equal values, faer's fast method gives as few as four right digits.
fn verified(mut solve: impl FnMut(usize) -> Result<bool>) -> Result<Status> {
    Ok((!solve(DIVIDED)? && !solve(NEVER_DIVIDED)?).into())
}

/// Whether `matrix` times `v` is `u` times the values, and both have orthonormal columns, on one irregular combination
/// of those.
fn reproduces<T: Field>(matrix: MatRef<T>, u: MatRef<T>, values: &[T], v: MatRef<T>) -> bool {
    let (n, rounding) = (values.len(), 32.0 * matrix.nrows() as f64 * f64::EPSILON);
    let times = |left: MatRef<T>, right: &Mat<T>| {
        let mut product = Mat::zeros(left.nrows(), 1);
        matmul(&mut product, Accum::Replace, left, right, one::<T>(), Par::Seq);
        product
    };
    let distance =
        |a: &Mat<T>, b: &Mat<T>| (0..a.nrows()).map(|row| abs2(&sub(&a[(row, 0)], &b[(row, 0)]))).sum::<f64>().sqrt();
    let weight = |step: usize| 1.0 + (step as f64 * std::f64::consts::SQRT_2).fract();
    let weights = |count: usize| Mat::from_fn(count, 1, |step, _| from_f64::<T>(weight(step)));
    let is_orthonormal = |vectors: MatRef<T>| {
        let (given, mut found) = (weights(vectors.ncols()), Mat::zeros(vectors.ncols(), 1));
        matmul(&mut found, Accum::Replace, vectors.adjoint(), times(vectors, &given), one::<T>(), Par::Seq);
        distance(&found, &given) <= rounding * (vectors.ncols() as f64).sqrt()
    };
    let left = times(matrix, &times(v, &weights(n)));
    let right = times(u.get(.., ..n), &Mat::from_fn(n, 1, |step, _| mul_real(&values[step], &weight(step))));
    let largest = values.iter().map(abs1).fold(0.0, f64::max);
    distance(&left, &right) <= rounding * largest && is_orthonormal(u) && is_orthonormal(v)
}

pub fn eigh<T: Field>(matrix: MatRef<T>, values: &mut [f64], vectors: MatMut<T>, par: Par) -> Result<Status> {
    let (mut matrix, scale) = normalized(matrix, true)?;
    (0..values.len()).for_each(|step| matrix[(step, step)] = from_f64(real(&matrix[(step, step)])));
    let status = match wanted(vectors) {
        Some(vectors) => eigenvectors(matrix, values, vectors, par),
        None => eigenvalues(matrix.as_mut(), values, par),
    };
    values.iter_mut().for_each(|value| *value *= scale);
    status
}

fn eigenvectors<T: Field>(mut matrix: Mat<T>, values: &mut [f64], mut vectors: MatMut<T>, par: Par) -> Result<Status> {
    let n = values.len();
    // Only the check reads the upper triangle.
    for step in (0..n).filter(|_| n >= DIVIDED) {
        (0..step).for_each(|other| matrix[(other, step)] = conj(&matrix[(step, other)]));
    }
    let request = self_adjoint_evd_scratch::<T>(n, ComputeEigenvectors::Yes, par, Default::default());
    let (mut memory, mut found) = (workspace(request)?, zeros::<T>(n, 1)?);
    let status = verified(|recursion_threshold| {
        let params = SelfAdjointEvdParams { recursion_threshold, ..Auto::<T>::auto() };
        let (diagonal, stack) = (found.col_mut(0).as_diagonal_mut(), MemStack::new(&mut memory));
        let outcome = self_adjoint_evd(matrix.as_ref(), diagonal, Some(vectors.rb_mut()), par, stack, params.into());
        let is_right = || reproduces(matrix.as_ref(), vectors.rb(), found.col_as_slice(0), vectors.rb());
        Ok(outcome.is_ok() && (n < recursion_threshold || is_right()))
    });
    store_values(&found, values);
    status
}

pub fn svd<T: Field>(matrix: MatRef<T>, values: &mut [f64], u: MatMut<T>, vh: MatMut<T>, par: Par) -> Result<Status> {
    let ((m, n), mut u, (mut matrix, scale)) = (matrix.shape(), wanted(u), normalized(matrix, false)?);
    let squarish = |matrix: MatMut<T>, u: Option<MatMut<T>>| match u {
        Some(u) => singular_vectors(matrix.rb(), values, u, vh, par),
        None => singular_values(matrix, values, par),
    };
    let status = if (m as f64) < TALL * n as f64 {
        squarish(matrix.as_mut(), u)?
    } else {
        let mut reflectors = Reflectors::of(matrix.as_mut(), u.as_ref().map_or(0, |u| u.ncols()), par)?;
        let mut r = zeros(n, n)?;
        r.copy_from_triangular_upper(matrix.get(..n, ..));
        let corner = u.rb_mut().map(|mut u| {
            set_identity(u.rb_mut());
            u.get_mut(..n, ..n)
        });
        let status = squarish(r.as_mut(), corner)?;
        if let Some(u) = u {
            reflectors.apply(matrix.as_ref(), u, false);
        }
        status
    };
    values.iter_mut().for_each(|value| *value *= scale);
    Ok(status)
}

fn singular_vectors<T: Field>(
    matrix: MatRef<T>,
    values: &mut [f64],
    mut u: MatMut<T>,
    mut vh: MatMut<T>,
    par: Par,
) -> Result<Status> {
    let (m, n) = matrix.shape();
    let extent = if u.ncols() < m { ComputeSvdVectors::Thin } else { ComputeSvdVectors::Full };
    let (mut found, mut v) = (zeros(n, 1)?, zeros(n, n)?);
    let status = verified(|recursion_threshold| {
        let params = SvdParams { recursion_threshold, qr_ratio_threshold: f64::INFINITY, ..Auto::<T>::auto() };
        let mut memory = workspace(svd::svd_scratch::<T>(m, n, extent, ComputeSvdVectors::Full, par, params.into()))?;
        let (diagonal, stack) = (found.col_mut(0).as_diagonal_mut(), MemStack::new(&mut memory));
        let outcome = svd::svd(matrix, diagonal, Some(u.rb_mut()), Some(v.as_mut()), par, stack, params.into());
        let is_right = || reproduces(matrix, u.rb(), found.col_as_slice(0), v.as_ref());
        Ok(outcome.is_ok() && (n < recursion_threshold || is_right()))
    });
    store_values(&found, values);
    sort_downwards(values, [u.rb_mut(), v.as_mut()]);
    vh.copy_from(v.adjoint());
    status
}
