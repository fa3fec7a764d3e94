//! Whole answers about one row-major matrix. Read by columns it is its own transpose, which serves wherever it can.

use faer::linalg::matmul::matmul;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::math_utils::{abs1, abs2, add, conj, from_f64, imag, mul, mul_real, one, real, zero};
use faer::{Accum, Conj, Mat, MatMut, MatRef, Par};
use num_complex::Complex64;

use crate::matrices::{normalize, shared_if_large, zeros};
use crate::qr::Reflectors;
use crate::task::{Field, Result, Status};
use crate::unit_vectors::with_unit_vectors;
use crate::{elimination, spectral};

/// The side of the squares in which a matrix is transposed.
const TILE: usize = 8;

/// What is asked, and where the answer goes. Matrices are row-major, and those that are not wanted are empty.
pub enum Answer<'a, T> {
    Solve { sides: &'a [T], solutions: &'a mut [T] },
    Inverse(&'a mut [T]),
    Determinant(&'a mut T),
    LogDeterminant { sign: &'a mut T, logarithm: &'a mut f64 },
    Cholesky { lower: bool, factor: &'a mut [T] },
    Eigh { lower: bool, values: &'a mut [f64], vectors: &'a mut [T] },
    Eig { values: &'a mut [Complex64], vectors: [&'a mut [Complex64]; 2] },
    Svd { values: &'a mut [f64], u: &'a mut [T], vh: &'a mut [T] },
    LeastSquares { sides: &'a [T], cutoff: f64, fit: Fit<'a, T> },
}

pub struct Fit<'a, T> {
    pub solutions: &'a mut [T],
    pub residuals: &'a mut [f64],
    pub rank: &'a mut i64,
    pub singular_values: &'a mut [f64],
}

/// `matrix` has `n` columns, and `work` is as long as it.
pub fn find<T: Field>(matrix: &[T], n: usize, answer: Answer<T>, work: &mut [T], par: Par) -> Result<Status> {
    match answer {
        Answer::Solve { sides, solutions } => {
            let (factors, pivots, status) = factor_transpose(matrix, n, work, par);
            solutions.copy_from_slice(sides);
            let solutions = by_columns(solutions, sides.len() / n).transpose_mut();
            elimination::lu_solve(factors, &pivots, solutions, true, Conj::No, par);
            Ok(status)
        }
        Answer::Inverse(inverse) => {
            let (factors, pivots, status) = factor_transpose(matrix, n, work, par);
            inverse.fill(zero());
            inverse.iter_mut().step_by(n + 1).for_each(|element| *element = one());
            elimination::lu_solve(factors, &pivots, by_columns(inverse, n), false, Conj::No, par);
            Ok(status)
        }
        Answer::Determinant(determinant) => {
            let pivots = signed_pivots(matrix, n, work, par);
            let mut product: T = pivots.clone().fold(one(), |product, pivot| mul(&product, &pivot));
            // The first pivots alone may have overflowed or vanished.
            if !abs1(&product).is_normal() {
                let (sign, logarithm) = sign_and_logarithm(pivots);
                if logarithm.exp().is_finite() || abs1(&product) == 0.0 {
                    product = mul_real(&sign, &logarithm.exp());
                }
            }
            *determinant = unsigned_if_zero(product);
            Ok(0)
        }
        Answer::LogDeterminant { sign, logarithm } => {
            (*sign, *logarithm) = sign_and_logarithm(signed_pivots(matrix, n, work, par));
            Ok(0)
        }
        Answer::Cholesky { lower: false, factor } => {
            factor.copy_from_slice(matrix);
            cholesky(factor, n, par)
        }
        Answer::Cholesky { lower: true, factor } => {
            transpose(matrix, n, work, |element| element);
            cholesky(work, n, par).inspect(|_| transpose(work, n, factor, |element| element))
        }
        Answer::Eigh { lower, values, vectors } => {
            // The upper triangle is the lower one of the transpose, which is the conjugate.
            let rows = MatRef::from_row_major_slice(matrix, n, n);
            let found = &mut work[..vectors.len()];
            let status =
                spectral::eigh(if lower { rows } else { rows.transpose() }, values, by_columns(found, n), par)?;
            transpose(found, n, vectors, |element| if lower { element } else { conj(&element) });
            Ok(status)
        }
        Answer::Eig { values, vectors } => {
            transpose(matrix, n, work, |element| element);
            with_unit_vectors(by_columns(work, n).rb(), values, vectors, par)
        }
        Answer::Svd { values, u, vh } if matrix.len() == n * n => spectral::svd(
            MatRef::from_column_major_slice(matrix, n, n),
            values,
            by_columns(vh, n),
            by_columns(u, n),
            par,
        ),
        Answer::Svd { values, u, vh } => {
            let m = matrix.len() / n;
            let mut left = zeros(m, u.len() / m)?;
            transpose(matrix, n, work, |element| element);
            let right = MatMut::from_row_major_slice_mut(vh, n, vh.len() / n);
            let status = spectral::svd(by_columns(work, m).rb(), values, left.as_mut(), right, par)?;
            MatMut::from_row_major_slice_mut(u, m, left.ncols()).copy_from(left);
            Ok(status)
        }
        Answer::LeastSquares { sides, cutoff, fit } => {
            let m = matrix.len() / n;
            transpose(matrix, n, work, |element| element);
            let sides = MatRef::from_row_major_slice(sides, m, sides.len() / m);
            least_squares(by_columns(work, m), sides, cutoff, fit, par)
        }
    }
}

fn by_columns<T>(elements: &mut [T], rows: usize) -> MatMut<'_, T> {
    MatMut::from_column_major_slice_mut(elements, rows, elements.len() / rows)
}

/// `from` is lines of `len` elements.
fn transpose<T: Copy>(from: &[T], len: usize, to: &mut [T], change: impl Fn(T) -> T) {
    let count = from.len() / len;
    for (band, lines) in from.chunks(TILE * len).enumerate() {
        for (at, target) in to.chunks_exact_mut(count).enumerate() {
            let elements = target[band * TILE..].iter_mut().zip(lines[at..].iter().step_by(len));
            elements.for_each(|(to, &from)| *to = change(from));
        }
    }
}

fn factor_transpose<'a, T: Field>(
    matrix: &[T],
    n: usize,
    work: &'a mut [T],
    par: Par,
) -> (MatRef<'a, T>, Vec<i32>, Status) {
    work.copy_from_slice(matrix);
    let mut pivots = vec![0; n];
    let status = elimination::lu(by_columns(work, n), &mut pivots, par);
    (MatRef::from_column_major_slice(work, n, n), pivots, status)
}

/// The factors of the determinant.
fn signed_pivots<T: Field>(matrix: &[T], n: usize, work: &mut [T], par: Par) -> impl Iterator<Item = T> + Clone {
    let (factors, pivots, _) = factor_transpose(matrix, n, work, par);
    let sign = |step: usize, pivot: i32| if pivot as usize == step + 1 { 1.0 } else { -1.0 };
    pivots.into_iter().enumerate().map(move |(step, pivot)| mul_real(&factors[(step, step)], &sign(step, pivot)))
}

fn sign_and_logarithm<T: Field>(factors: impl Iterator<Item = T>) -> (T, f64) {
    factors.fold((one(), 0.0), |(sign, logarithm), factor| {
        let size = real(&factor).hypot(imag(&factor));
        (unsigned_if_zero(mul(&sign, &if size > 0.0 { factor / size } else { zero() })), logarithm + size.ln())
    })
}

fn unsigned_if_zero<T: Field>(number: T) -> T {
    add(&number, &from_f64(0.0))
}

/// Leaves the lower factor of a column-major matrix, with zeros above it.
fn cholesky<T: Field>(elements: &mut [T], n: usize, par: Par) -> Result<Status> {
    let status = elimination::cholesky(by_columns(elements, n), par)?;
    elements.chunks_exact_mut(n).enumerate().for_each(|(number, column)| column[..number].fill(zero()));
    Ok(status)
}

/// Reflects the matrix into a triangle and the sides with it, and then needs only the triangle's singular vectors.
fn least_squares<T: Field>(
    mut matrix: MatMut<T>,
    sides: MatRef<T>,
    cutoff: f64,
    fit: Fit<T>,
    par: Par,
) -> Result<Status> {
    let ((m, n), count) = (matrix.shape(), sides.ncols());
    let (scale, mut reflected) = (normalize(matrix.rb_mut()), zeros(m, count)?);
    reflected.copy_from(sides);
    let side_scales: Vec<f64> = reflected.col_iter_mut().map(|side| normalize(side.as_mat_mut())).collect();
    Reflectors::of(matrix.rb_mut(), count, par)?.apply_adjoint(matrix.rb(), reflected.as_mut());
    let (mut triangle, mut u, mut vh, mut weights): (Mat<T>, _, _, _) =
        (zeros(n, n)?, zeros(n, n)?, zeros(n, n)?, zeros(n, count)?);
    triangle.copy_from_triangular_upper(matrix.get(..n, ..));
    let values = fit.singular_values;
    let status = spectral::svd(triangle.as_ref(), values, u.as_mut(), vh.as_mut(), par)?;
    let rank = values.iter().take_while(|&&value| value > values[0] * cutoff).count();
    *fit.rank = rank as i64;

    let par = shared_if_large(n * n * count, par);
    matmul(&mut weights, Accum::Replace, u.adjoint(), reflected.get(..n, ..), one::<T>(), par);
    for (number, (residual, side_scale)) in fit.residuals.iter_mut().zip(side_scales).enumerate() {
        let (kept, dropped) = weights.col_as_slice_mut(number).split_at_mut(rank);
        let squares: f64 = dropped.iter().chain(&reflected.col_as_slice(number)[n..]).map(abs2).sum();
        *residual = squares * side_scale * side_scale;
        for (weight, &value) in kept.iter_mut().zip(&*values) {
            *weight = mul_real(&(*weight / value), &(side_scale / scale));
        }
    }
    values.iter_mut().for_each(|value| *value *= scale);
    let solutions = by_columns(fit.solutions, count).transpose_mut();
    matmul(solutions, Accum::Replace, vh.get(..rank, ..).adjoint(), weights.get(..rank, ..), one::<T>(), par);
    Ok(status)
}
