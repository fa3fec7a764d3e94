//! The eigenvectors of general matrices as users get them: complex, of length 1, and checked.

use faer::linalg::matmul::matmul;
use faer::traits::math_utils::{imag, one, real};
use faer::{Accum, MatRef, Par};
use num_complex::Complex64;

use crate::eig::eig;
use crate::matrices::{shared_if_large, zeros};
use crate::task::{Field, Result, Status};

/// Gives the left and the right vectors, where there is room for them, as the columns of row-major matrices.
pub fn with_unit_vectors<T: Field>(
    matrix: MatRef<T>,
    values: &mut [Complex64],
    vectors: [&mut [Complex64]; 2],
    par: Par,
) -> Result<Status> {
    let n = values.len();
    let (mut left, mut right) = (zeros(n, vectors[0].len() / n)?, zeros(n, vectors[1].len() / n)?);
    if eig(matrix, values, left.as_mut(), right.as_mut(), par)? != 0 {
        return Ok(1);
    }
    let mut is_accurate = true;
    for (side, packed) in [left, right].iter().enumerate().filter(|(_, packed)| packed.ncols() > 0) {
        let mut lengths: Vec<f64> = packed.col_iter().map(|column| column.norm_l2()).collect();
        for first in (0..n - 1).filter(|&number| T::IS_REAL && values[number].im > 0.0) {
            lengths[first] = lengths[first].hypot(lengths[first + 1]);
            lengths[first + 1] = lengths[first];
        }
        if !lengths.iter().all(|length| length.is_normal()) {
            return Ok(1);
        }
        let unit = |packed: MatRef<T>, row, number| unpacked(packed, values, row, number) / lengths[number];
        for (row, elements) in vectors[side].chunks_exact_mut(n).enumerate() {
            elements.iter_mut().enumerate().for_each(|(number, element)| *element = unit(packed.as_ref(), row, number));
        }
        if T::IS_REAL {
            let (system, mut image) = (if side == 0 { matrix.transpose() } else { matrix }, zeros(n, n)?);
            matmul(&mut image, Accum::Replace, system, packed, one::<T>(), shared_if_large(n * n * n, par));
            let bound = 64.0 * n as f64 * f64::EPSILON * matrix.norm_max();
            is_accurate &= values.iter().enumerate().all(|(number, &value)| {
                let value = if side == 0 { value.conj() } else { value };
                let miss = |row| unit(image.as_ref(), row, number) - value * unit(packed.as_ref(), row, number);
                (0..n).all(|row| miss(row).l1_norm() <= bound)
            });
        }
    }
    if is_accurate {
        return Ok(0);
    }
    // In real arithmetic, the vectors of tiny conjugate pairs can lose half of their digits.
    let mut complex = zeros(n, n)?;
    faer::zip!(&mut complex, matrix).for_each(|faer::unzip!(to, from)| *to = Complex64::from(real(from)));
    with_unit_vectors(complex.as_ref(), values, vectors, par)
}

/// An element of a vector. Those of a real matrix's conjugate pair are two columns: the real part, then the imaginary.
#[inline]
fn unpacked<T: Field>(packed: MatRef<T>, values: &[Complex64], row: usize, number: usize) -> Complex64 {
    let (part, side) = (|number: usize| real(&packed[(row, number)]), values[number].im);
    match T::IS_REAL {
        true if side > 0.0 => Complex64::new(part(number), part(number + 1)),
        true if side < 0.0 => Complex64::new(part(number - 1), -part(number)),
        _ => Complex64::new(part(number), imag(&packed[(row, number)])),
    }
}
