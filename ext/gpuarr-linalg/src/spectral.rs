//! Singular values, and the eigenvalues of self-adjoint matrices.

use faer::dyn_stack::MemStack;
use faer::linalg::evd::{ComputeEigenvectors, SelfAdjointEvdParams, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::svd::{self, ComputeSvdVectors, SvdParams};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::math_utils::{abs1, abs2, conj, from_f64, mul_real, one, real, sub};
use faer::{Accum, Auto, Mat, MatMut, MatRef, Par};

use crate::qr::{Reflectors, set_identity};
use crate::task::{Field, Result, Status, column, wanted, workspace, zeros};

/// A matrix with this many times more rows than columns is first reduced to a square one.
const TALL: f64 = 1.6;
/// The size from which dividing and conquering beats plain iteration.
const DIVIDED: usize = 128;
const NEVER_DIVIDED: usize = usize::MAX;

/// A copy whose largest element is near 1, as faer's iterations assume, and the power of two that it was divided by.
pub fn normalized<T: Field>(matrix: MatRef<T>, lower_only: bool) -> Result<(Mat<T>, f64)> {
    let mut copy = zeros(matrix.nrows(), matrix.ncols())?;
    if lower_only {
        copy.copy_from_triangular_lower(matrix);
    } else {
        copy.copy_from(matrix);
    }
    const EXPONENT: u64 = 0x7ff << 52;
    let scale = f64::from_bits(copy.norm_max().to_bits() & EXPONENT).max(f64::MIN_POSITIVE);
    for number in 0..copy.ncols() {
        column(copy.as_mut(), number).iter_mut().for_each(|element| *element = mul_real(element, &scale.recip()));
    }
    Ok((copy, scale))
}

pub fn vectors_if(wanted: bool) -> ComputeEigenvectors {
    if wanted { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No }
}

fn store_values<T: Field>(found: &Mat<T>, scale: f64, values: &mut [f64]) {
    values.iter_mut().zip(found.col_as_slice(0)).for_each(|(value, found)| *value = real(found) * scale);
}

/// Runs `solve` with the size from which it may divide and conquer, and again with plain iteration if it reports a miss.
///
/// On some clusters of nearly equal values, faer's fast method gives as few as four right digits.
fn verified(mut solve: impl FnMut(usize) -> Result<bool>) -> Result<Status> {
    Ok((!solve(DIVIDED)? && !solve(NEVER_DIVIDED)?).into())
}

/// Whether `matrix` times `v` is `u` times the values, on one irregular combination of their columns.
fn reproduces<T: Field>(matrix: MatRef<T>, u: MatRef<T>, values: &[T], v: MatRef<T>) -> bool {
    let n = values.len();
    let times = |left: MatRef<T>, right: Mat<T>| {
        let mut product = Mat::zeros(left.nrows(), 1);
        matmul(&mut product, Accum::Replace, left, right, one::<T>(), Par::Seq);
        product
    };
    let weight = |step: usize| 1.0 + (step as f64 * std::f64::consts::SQRT_2).fract();
    let left = times(matrix, times(v, Mat::from_fn(n, 1, |step, _| from_f64(weight(step)))));
    let right = times(u.get(.., ..n), Mat::from_fn(n, 1, |step, _| mul_real(&values[step], &weight(step))));
    let largest = values.iter().map(abs1).fold(0.0, f64::max);
    let squares: f64 = (0..left.nrows()).map(|row| abs2(&sub(&left[(row, 0)], &right[(row, 0)]))).sum();
    squares.sqrt() <= 32.0 * matrix.nrows() as f64 * f64::EPSILON * largest
}

pub fn eigh<T: Field>(matrix: MatRef<T>, values: &mut [f64], vectors: MatMut<T>, par: Par) -> Result<Status> {
    let (n, mut vectors, (mut matrix, scale)) = (matrix.nrows(), wanted(vectors), normalized(matrix, true)?);
    let is_checked = vectors.is_some() && n >= DIVIDED;
    for step in 0..n {
        matrix[(step, step)] = from_f64(real(&matrix[(step, step)]));
        for other in 0..if is_checked { step } else { 0 } {
            matrix[(other, step)] = conj(&matrix[(step, other)]);
        }
    }
    let request = self_adjoint_evd_scratch::<T>(n, vectors_if(vectors.is_some()), par, Default::default());
    let (mut memory, mut found) = (workspace(request)?, zeros::<T>(n, 1)?);
    let status = verified(|recursion_threshold| {
        let params = SelfAdjointEvdParams { recursion_threshold, ..Auto::<T>::auto() };
        let (diagonal, stack) = (found.col_mut(0).as_diagonal_mut(), MemStack::new(&mut memory));
        let outcome = self_adjoint_evd(matrix.as_ref(), diagonal, vectors.rb_mut(), par, stack, params.into());
        let doubted = vectors.rb().filter(|_| n >= recursion_threshold);
        Ok(outcome.is_ok() && doubted.is_none_or(|v| reproduces(matrix.as_ref(), v, found.col_as_slice(0), v)))
    })?;
    store_values(&found, scale, values);
    Ok(status)
}

pub fn svd<T: Field>(matrix: MatRef<T>, values: &mut [f64], u: MatMut<T>, vh: MatMut<T>, par: Par) -> Result<Status> {
    let ((m, n), mut u, (mut matrix, scale)) = (matrix.shape(), wanted(u), normalized(matrix, false)?);
    let (mut found, mut v) = (zeros(n, 1)?, zeros(n, vh.ncols())?);
    let status = if (m as f64) < TALL * n as f64 {
        squarish_svd(matrix.as_ref(), &mut found, u, wanted(v.as_mut()), par)?
    } else {
        let mut reflectors = Reflectors::of(matrix.as_mut(), u.as_ref().map_or(0, |u| u.ncols()), par)?;
        let mut r = zeros(n, n)?;
        r.copy_from_triangular_upper(matrix.get(..n, ..));
        let corner = u.rb_mut().map(|mut u| {
            set_identity(u.rb_mut());
            u.get_mut(..n, ..n)
        });
        let status = squarish_svd(r.as_ref(), &mut found, corner, wanted(v.as_mut()), par)?;
        if let Some(u) = u {
            reflectors.apply(matrix.as_ref(), u, false);
        }
        status
    };
    store_values(&found, scale, values);
    if let Some(mut vh) = wanted(vh) {
        vh.copy_from(v.adjoint());
    }
    Ok(status)
}

fn squarish_svd<T: Field>(
    matrix: MatRef<T>,
    values: &mut Mat<T>,
    mut u: Option<MatMut<T>>,
    mut v: Option<MatMut<T>>,
    par: Par,
) -> Result<Status> {
    let (m, n) = matrix.shape();
    let extent = |vectors: Option<MatRef<T>>| match vectors {
        None => ComputeSvdVectors::No,
        Some(vectors) if vectors.ncols() < vectors.nrows() => ComputeSvdVectors::Thin,
        Some(_) => ComputeSvdVectors::Full,
    };
    verified(|divided| {
        // Values alone cannot be checked, and iteration is quick for them.
        let recursion_threshold = if u.is_some() { divided } else { NEVER_DIVIDED };
        let params = SvdParams { recursion_threshold, qr_ratio_threshold: f64::INFINITY, ..Auto::<T>::auto() };
        let mut memory = workspace(svd::svd_scratch::<T>(m, n, extent(u.rb()), extent(v.rb()), par, params.into()))?;
        let (diagonal, stack) = (values.col_mut(0).as_diagonal_mut(), MemStack::new(&mut memory));
        let outcome = svd::svd(matrix, diagonal, u.rb_mut(), v.rb_mut(), par, stack, params.into());
        let doubted = u.rb().zip(v.rb()).filter(|_| n >= recursion_threshold);
        Ok(outcome.is_ok() && doubted.is_none_or(|(u, v)| reproduces(matrix, u, values.col_as_slice(0), v)))
    })
}
