//! Singular values, and the eigenvalues of self-adjoint matrices.

use faer::dyn_stack::MemStack;
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::svd::{self, ComputeSvdVectors, SvdParams};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::math_utils::{from_f64, mul_real, real};
use faer::{Auto, Mat, MatMut, MatRef, Par};

use crate::qr::{Reflectors, set_identity};
use crate::task::{Field, Result, Status, column, wanted, workspace, zeros};

/// A matrix with this many times more rows than columns is first reduced to a square one.
const TALL: f64 = 1.6;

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

pub fn eigh<T: Field>(matrix: MatRef<T>, values: &mut [f64], vectors: MatMut<T>, par: Par) -> Result<Status> {
    let (n, vectors, (mut matrix, scale)) = (matrix.nrows(), wanted(vectors), normalized(matrix, true)?);
    (0..n).for_each(|step| matrix[(step, step)] = from_f64(real(&matrix[(step, step)])));
    let request = self_adjoint_evd_scratch::<T>(n, vectors_if(vectors.is_some()), par, Default::default());
    let (mut memory, mut found) = (workspace(request)?, zeros::<T>(n, 1)?);
    let (diagonal, stack) = (found.col_mut(0).as_diagonal_mut(), MemStack::new(&mut memory));
    let outcome = self_adjoint_evd(matrix.as_ref(), diagonal, vectors, par, stack, Default::default());
    store_values(&found, scale, values);
    Ok(outcome.is_err().into())
}

pub fn svd<T: Field>(matrix: MatRef<T>, values: &mut [f64], u: MatMut<T>, vh: MatMut<T>, par: Par) -> Result<Status> {
    let ((m, n), mut u, (mut matrix, scale)) = (matrix.shape(), wanted(u), normalized(matrix, false)?);
    let (mut found, mut v) = (zeros(n, 1)?, zeros(n, vh.ncols())?);
    let status = if (m as f64) < TALL * n as f64 {
        squarish_svd(matrix.as_ref(), found.as_mut(), u, wanted(v.as_mut()), par)?
    } else {
        let mut reflectors = Reflectors::of(matrix.as_mut(), u.as_ref().map_or(0, |u| u.ncols()), par)?;
        let mut r = zeros(n, n)?;
        r.copy_from_triangular_upper(matrix.get(..n, ..));
        let corner = u.rb_mut().map(|mut u| {
            set_identity(u.rb_mut());
            u.get_mut(..n, ..n)
        });
        let status = squarish_svd(r.as_ref(), found.as_mut(), corner, wanted(v.as_mut()), par)?;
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
    values: MatMut<T>,
    u: Option<MatMut<T>>,
    v: Option<MatMut<T>>,
    par: Par,
) -> Result<Status> {
    let (m, n) = matrix.shape();
    let extent = |vectors: Option<MatRef<T>>| match vectors {
        None => ComputeSvdVectors::No,
        Some(vectors) if vectors.ncols() < vectors.nrows() => ComputeSvdVectors::Thin,
        Some(_) => ComputeSvdVectors::Full,
    };
    let params = SvdParams { qr_ratio_threshold: f64::INFINITY, ..Auto::<T>::auto() };
    let mut memory = workspace(svd::svd_scratch::<T>(m, n, extent(u.rb()), extent(v.rb()), par, params.into()))?;
    let diagonal = values.col_mut(0).as_diagonal_mut();
    Ok(svd::svd(matrix, diagonal, u, v, par, MemStack::new(&mut memory), params.into()).is_err().into())
}
