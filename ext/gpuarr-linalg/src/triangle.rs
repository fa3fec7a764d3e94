//! The eigenvectors of an upper triangular matrix. faer's overflow where it is nearly defective, as a Jordan block is.

use faer::{MatMut, MatRef};
use num_complex::Complex64;

/// No gap between two values counts as less than this. Its square is still a normal number.
const LEAST_GAP: f64 = 1e-150;

/// Fills the columns of the left and the right vectors, where there are any, at some scale.
pub fn eigenvectors(triangle: MatRef<Complex64>, [left, right]: [MatMut<Complex64>; 2]) {
    // The left vectors are the right ones of the adjoint, which is upper triangular when read backwards.
    let mirrored = triangle.transpose().reverse_rows_and_cols();
    substitute(|row, column| mirrored[(row, column)].conj(), left.reverse_rows_and_cols_mut());
    substitute(|row, column| triangle[(row, column)], right);
}

/// As in LAPACK, values that coincide are moved apart by a rounding, and a vector is scaled down as it grows.
fn substitute(element: impl Fn(usize, usize) -> Complex64, mut vectors: MatMut<Complex64>) {
    let mut vector = vec![Complex64::ZERO; vectors.nrows()];
    for number in 0..vectors.ncols() {
        let value = element(number, number);
        let least = LEAST_GAP.max(f64::EPSILON * value.l1_norm());
        vector[..number].iter_mut().enumerate().for_each(|(row, rest)| *rest = element(row, number));
        vector[number] = Complex64::ONE;
        for step in (0..number).rev() {
            let gap = value - element(step, step);
            vector[step] /= if gap.l1_norm() < least { least.into() } else { gap };
            let size = vector[step].l1_norm();
            if size > 1.0 {
                vector[..=number].iter_mut().for_each(|part| *part /= size);
            }
            let solved = vector[step];
            vector[..step].iter_mut().enumerate().for_each(|(row, rest)| *rest += element(row, step) * solved);
        }
        vector.iter().enumerate().for_each(|(row, &part)| vectors[(row, number)] = part);
    }
}
