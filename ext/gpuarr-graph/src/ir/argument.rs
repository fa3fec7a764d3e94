//! What an elementwise operation is given.

use gpuarr_core::layout::{broadcast_shapes, is_same_shape};
use gpuarr_core::{DType, Dims, Result, Scalar, dims};

use super::array::Array;

/// An argument of an elementwise operation.
#[derive(Clone, Copy)]
pub enum Arg<'a> {
    Array(&'a Array),
    Scalar(Scalar),
}

impl<'a> From<&'a Array> for Arg<'a> {
    #[inline]
    fn from(array: &'a Array) -> Arg<'a> {
        Arg::Array(array)
    }
}

impl From<Scalar> for Arg<'_> {
    #[inline]
    fn from(scalar: Scalar) -> Self {
        Arg::Scalar(scalar)
    }
}

impl Arg<'_> {
    #[inline]
    pub fn shape(&self) -> &[usize] {
        match self {
            Arg::Array(array) => array.shape(),
            Arg::Scalar(_) => &[],
        }
    }

    /// Scalars are converted on the host, once.
    #[inline]
    pub(crate) fn prepared(self, dtype: DType) -> Self {
        if let Arg::Scalar(scalar) = self { Arg::Scalar(scalar.cast(dtype)) } else { self }
    }
}

#[inline]
pub(crate) fn common_shape(op: &'static str, arguments: &[Arg]) -> Result<Dims> {
    let mut shapes = arguments.iter().map(Arg::shape).filter(|shape| !shape.is_empty());
    let mut common = dims(shapes.next().unwrap_or(&[]));
    for shape in shapes {
        if !is_same_shape(shape, &common) {
            common = broadcast_shapes(op, &common, shape)?;
        }
    }
    Ok(common)
}
