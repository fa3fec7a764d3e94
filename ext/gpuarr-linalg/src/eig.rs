//! The eigenvalues of general matrices.

use std::ops::Range;
use std::slice;

use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, evd_cplx, evd_real, evd_scratch};
use faer::linalg::matmul::matmul;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::math_utils::{abs1, mul_real};
use faer::{Accum, ColMut, Mat, MatMut, MatRef, Par};
use num_complex::Complex64;

use crate::blocks::Blocks;
use crate::matrices::{column, normalized, wanted, workspace, zeros};
use crate::packed::are_accurate;
use crate::qr::set_identity;
use crate::schur::triangularize;
use crate::task::{Field, Result, Status};
use crate::triangle::eigenvectors;

/// Balancing ends after this many sweeps at the latest. It usually takes a few.
const SWEEPS: usize = 64;
/// A row is scaled by at most this, or its reciprocal.
const MOST_SCALE: f64 = 1e100;
/// Balancing can cost the vectors digits, so it must shrink the matrix by at least this.
const LEAST_GAIN: f64 = 16.0;
/// From this side on, faer's iteration in blocks beats a plain one even if it finds vectors that nobody wants.
const BLOCKED: usize = 144;

/// The left and the right ones. Those that are not wanted have no columns.
type Vectors<'a, T> = [MatMut<'a, T>; 2];
/// Gives whether it converged.
pub type Solver<T> = fn(MatRef<T>, &mut [Complex64], &mut Vectors<T>, Par) -> Result<bool>;

fn diagonal<T>(values: &mut [T]) -> DiagMut<'_, T> {
    ColMut::from_slice_mut(values).as_diagonal_mut()
}

fn memory_for<T: Field>(n: usize, vectors: &Vectors<T>, par: Par) -> Result<MemBuffer> {
    let any = |side: &MatMut<T>| if side.ncols() > 0 { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
    workspace(evd_scratch::<T>(n, any(&vectors[0]), any(&vectors[1]), par, Default::default()))
}

pub fn real(a: MatRef<f64>, values: &mut [Complex64], vectors: &mut Vectors<f64>, par: Par) -> Result<bool> {
    let (mut re, mut im) = (vec![0.0; values.len()], vec![0.0; values.len()]);
    let mut memory = memory_for(values.len(), vectors, par)?;
    let ([left, right], stack) = (vectors.each_mut().map(|side| wanted(side.rb_mut())), MemStack::new(&mut memory));
    let outcome = evd_real(a, diagonal(&mut re), diagonal(&mut im), left, right, par, stack, Default::default());
    values.iter_mut().zip(re.into_iter().zip(im)).for_each(|(value, (re, im))| *value = Complex64::new(re, im));
    Ok(outcome.is_ok())
}

/// faer's complex iteration is trusted only where vectors bear it out. See [`triangularize`] for the other.
pub fn complex(
    a: MatRef<Complex64>,
    values: &mut [Complex64],
    vectors: &mut Vectors<Complex64>,
    par: Par,
) -> Result<bool> {
    let (n, has_vectors) = (values.len(), vectors.iter().any(|side| side.ncols() > 0));
    let mut by_faer = |vectors: &mut Vectors<Complex64>| {
        let mut memory = memory_for(n, vectors, par)?;
        let ([left, right], stack) = (vectors.each_mut().map(|side| wanted(side.rb_mut())), MemStack::new(&mut memory));
        let converged = evd_cplx(a, diagonal(values), left, right, par, stack, Default::default()).is_ok();
        Ok(converged && are_accurate(a, values, vectors.each_ref().map(|side| side.rb()), par)?)
    };
    let is_solved = match has_vectors {
        true => by_faer(vectors)?,
        false => n >= BLOCKED && by_faer(&mut [zeros(n, 0)?.as_mut(), zeros(n, n)?.as_mut()])?,
    };
    if is_solved {
        return Ok(true);
    }
    let (mut triangle, mut basis) = (zeros(n, n)?, zeros(if has_vectors { n } else { 0 }, n)?);
    triangle.copy_from(a);
    set_identity(basis.as_mut());
    let converged = triangularize(triangle.as_mut(), basis.as_mut());
    values.iter_mut().enumerate().for_each(|(at, value)| *value = triangle[(at, at)]);
    if !has_vectors {
        return Ok(converged);
    }
    let mut inner = [zeros(n, vectors[0].ncols())?, zeros(n, vectors[1].ncols())?];
    eigenvectors(triangle.as_ref(), inner.each_mut().map(|side| side.as_mut()));
    for (side, inner) in vectors.iter_mut().zip(&inner) {
        matmul(side.rb_mut(), Accum::Replace, &basis, inner, Complex64::ONE, par);
    }
    Ok(converged)
}

pub fn eig<T: Field>(matrix: MatRef<T>, values: &mut [Complex64], mut vectors: Vectors<T>, par: Par) -> Result<Status> {
    let n = values.len();
    let Some(Blocks { order, ranges }) = Blocks::of(matrix) else {
        return in_blocks(matrix, slice::from_ref(&(0..n)), values, vectors, par);
    };
    let mut sorted = zeros(n, n)?;
    for (number, &source) in order.iter().enumerate() {
        sorted.col_as_slice_mut(number).iter_mut().zip(&order).for_each(|(to, &row)| *to = matrix[(row, source)]);
    }
    if vectors.iter().all(|side| side.ncols() == 0) {
        return ranges.into_iter().try_fold(0, |status, range| {
            let (block, len) = (sorted.get(range.clone(), range.clone()), range.len());
            let none = vectors.each_mut().map(|side| side.rb_mut().subrows_mut(0, len));
            Ok(status | in_blocks(block, slice::from_ref(&(0..len)), &mut values[range], none, par)?)
        });
    }
    let status = in_blocks(sorted.as_ref(), &ranges, values, vectors.each_mut().map(|side| side.rb_mut()), par)?;
    let found = sorted.col_as_slice_mut(0);
    for side in &mut vectors {
        for number in 0..side.ncols() {
            let vector = column(side.rb_mut(), number);
            found.copy_from_slice(vector);
            order.iter().zip(&*found).for_each(|(&row, &element)| vector[row] = element);
        }
    }
    Ok(status)
}

/// For a matrix that is zero below the diagonal blocks in these `ranges`. The iterations keep those zeros exact.
fn in_blocks<T: Field>(
    matrix: MatRef<T>,
    ranges: &[Range<usize>],
    values: &mut [Complex64],
    mut vectors: Vectors<T>,
    par: Par,
) -> Result<Status> {
    let (plain, scale) = normalized(matrix, false)?;
    let (mut balanced, _) = normalized(matrix, false)?;
    let (mut weights, mut is_graded) = (vec![1.0; values.len()], false);
    for range in ranges {
        let size = |matrix: &Mat<T>| matrix.get(range.clone(), range.clone()).norm_l2();
        balance(balanced.as_mut(), range.clone(), &mut weights);
        is_graded |= size(&balanced) * LEAST_GAIN < size(&plain);
    }
    let mut is_solved = is_graded && T::EIG(balanced.as_ref(), values, &mut vectors, par)?;
    if is_solved {
        for (side, power) in vectors.iter_mut().zip([-1, 1]) {
            for number in 0..side.ncols() {
                let elements = column(side.rb_mut(), number).iter_mut().zip(&weights);
                elements.for_each(|(element, weight)| *element = mul_real(element, &weight.powi(power)));
            }
        }
        // The weights can magnify the vectors' errors. Callers check those of a real matrix anyway.
        is_solved = T::IS_REAL || are_accurate(plain.as_ref(), values, vectors.each_ref().map(|side| side.rb()), par)?;
    }
    is_solved = is_solved || T::EIG(plain.as_ref(), values, &mut vectors, par)?;
    values.iter_mut().for_each(|value| *value *= scale);
    Ok((!is_solved || values.iter().any(|value| value.is_nan())).into())
}

/// Makes each row of a diagonal block about as large as its column, by a similarity with the powers of two that it puts
/// in `weights`. Without it, a graded matrix, such as a polynomial's companion, loses its small eigenvalues.
fn balance<T: Field>(mut matrix: MatMut<T>, block: Range<usize>, weights: &mut [f64]) {
    let n = matrix.nrows();
    for _ in 0..SWEEPS {
        let mut settled = true;
        for (step, weight) in block.clone().zip(&mut weights[block.clone()]) {
            let down: f64 = block.clone().map(|row| abs1(&matrix[(row, step)])).sum();
            let across: f64 = block.clone().map(|number| abs1(&matrix[(step, number)])).sum();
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
}
