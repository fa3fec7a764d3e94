//! What all the routines need: memory that may be refused, copies, and a choice of threads.

use faer::dyn_stack::{MemBuffer, StackReq};
use faer::traits::math_utils::mul_real;
use faer::{Mat, MatMut, MatRef, Par};

use crate::task::{Field, NoMemory, Result};

/// Fewer multiply-adds than this are not worth other threads.
const SHARED_STEPS: usize = 1 << 21;

pub fn shared_if_large(steps: usize, par: Par) -> Par {
    if steps < SHARED_STEPS { Par::Seq } else { par }
}

pub fn workspace(request: StackReq) -> Result<MemBuffer> {
    MemBuffer::try_new(request).map_err(|_| NoMemory(request.size_bytes()))
}

pub fn zeros<T: Field>(rows: usize, columns: usize) -> Result<Mat<T>> {
    let mut matrix = Mat::new();
    matrix.try_reserve(rows, columns).map_err(|_| NoMemory(rows * columns * size_of::<T>()))?;
    matrix.resize_with(rows, columns, |_, _| T::zero_impl());
    Ok(matrix)
}

pub fn wanted<T>(vectors: MatMut<T>) -> Option<MatMut<T>> {
    (vectors.ncols() > 0).then_some(vectors)
}

#[inline(always)]
pub fn column<T>(matrix: MatMut<'_, T>, number: usize) -> &mut [T] {
    matrix.col_mut(number).try_as_col_major_mut().expect("matrices are column-major").as_slice_mut()
}

/// A copy whose largest element is near 1, as faer's iterations assume, and the power of two that it was divided by.
pub fn normalized<T: Field>(matrix: MatRef<T>, lower_only: bool) -> Result<(Mat<T>, f64)> {
    let mut copy = zeros(matrix.nrows(), matrix.ncols())?;
    if lower_only {
        copy.copy_from_triangular_lower(matrix);
    } else {
        copy.copy_from(matrix);
    }
    let scale = normalize(copy.as_mut());
    Ok((copy, scale))
}

/// As [`normalized`], in place.
pub fn normalize<T: Field>(mut matrix: MatMut<T>) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    let scale = f64::from_bits(matrix.norm_max().to_bits() & EXPONENT).max(f64::MIN_POSITIVE);
    for number in 0..matrix.ncols() {
        column(matrix.as_mut(), number).iter_mut().for_each(|element| *element = mul_real(element, &scale.recip()));
    }
    scale
}
