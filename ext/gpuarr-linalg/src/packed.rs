//! Eigenvectors as faer leaves them: at any scale, and for a real matrix's conjugate pair as two columns, the real part
//! and then the imaginary.

use faer::linalg::matmul::matmul;
use faer::traits::math_utils::{imag, one, real};
use faer::{Accum, MatRef, Par};
use num_complex::Complex64;

use crate::matrices::{shared_if_large, zeros};
use crate::task::{Field, Result};

/// An element of a vector.
#[inline]
pub fn unpacked<T: Field>(packed: MatRef<T>, values: &[Complex64], row: usize, number: usize) -> Complex64 {
    let (part, side) = (|number: usize| real(&packed[(row, number)]), values[number].im);
    match T::IS_REAL {
        true if side > 0.0 => Complex64::new(part(number), part(number + 1)),
        true if side < 0.0 => Complex64::new(part(number - 1), -part(number)),
        _ => Complex64::new(part(number), imag(&packed[(row, number)])),
    }
}

/// The length of each vector, unless one has overflowed or vanished.
pub fn lengths<T: Field>(packed: MatRef<T>, values: &[Complex64]) -> Option<Vec<f64>> {
    let mut lengths: Vec<f64> = packed.col_iter().map(|column| column.norm_l2()).collect();
    for second in (1..lengths.len()).filter(|&number| T::IS_REAL && values[number - 1].im > 0.0) {
        lengths[second] = lengths[second - 1].hypot(lengths[second]);
        lengths[second - 1] = lengths[second];
    }
    lengths.iter().all(|length| length.is_normal()).then_some(lengths)
}

/// Whether the left and the right vectors, where there are any, belong to the values to within rounding.
pub fn are_accurate<T: Field>(
    matrix: MatRef<T>,
    values: &[Complex64],
    vectors: [MatRef<T>; 2],
    par: Par,
) -> Result<bool> {
    let n = values.len();
    for (packed, is_left) in vectors.into_iter().zip([true, false]).filter(|(packed, _)| packed.ncols() > 0) {
        let Some(lengths) = lengths(packed, values) else { return Ok(false) };
        let (mut image, par) = (zeros(n, n)?, shared_if_large(n * n * n, par));
        if is_left {
            matmul(&mut image, Accum::Replace, matrix.adjoint(), packed, one::<T>(), par);
        } else {
            matmul(&mut image, Accum::Replace, matrix, packed, one::<T>(), par);
        }
        let bound = 64.0 * n as f64 * f64::EPSILON * matrix.norm_max();
        let unit = |packed: MatRef<T>, row, number| unpacked(packed, values, row, number) / lengths[number];
        let belongs = |(number, &value): (usize, &Complex64)| {
            let value = if is_left { value.conj() } else { value };
            let miss = |row| unit(image.as_ref(), row, number) - value * unit(packed, row, number);
            (0..n).all(|row| miss(row).l1_norm() <= bound)
        };
        if !values.iter().enumerate().all(belongs) {
            return Ok(false);
        }
    }
    Ok(true)
}
