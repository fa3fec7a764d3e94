//! The eigenvectors of general matrices as users get them: complex, of length 1, and checked.

use faer::traits::math_utils::real;
use faer::{MatRef, Par};
use num_complex::Complex64;

use crate::eig::eig;
use crate::matrices::zeros;
use crate::packed::{are_accurate, lengths, unpacked};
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
    if eig(matrix, values, [left.as_mut(), right.as_mut()], par)? != 0 {
        return Ok(1);
    }
    let sides = [left.as_ref(), right.as_ref()];
    // In real arithmetic, the vectors of tiny conjugate pairs can lose half of their digits, or overflow.
    if T::IS_REAL && !are_accurate(matrix, values, sides, par)? {
        let mut complex = zeros(n, n)?;
        faer::zip!(&mut complex, matrix).for_each(|faer::unzip!(to, from)| *to = Complex64::from(real(from)));
        return with_unit_vectors(complex.as_ref(), values, vectors, par);
    }
    for (packed, vectors) in sides.into_iter().zip(vectors) {
        let Some(lengths) = lengths(packed, values) else { return Ok(1) };
        for (row, elements) in vectors.chunks_exact_mut(n).enumerate() {
            for (number, element) in elements.iter_mut().enumerate() {
                *element = unpacked(packed, values, row, number) / lengths[number];
            }
        }
    }
    Ok(0)
}
