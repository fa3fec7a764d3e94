//! Discrete Fourier transforms.

use super::Dense;
use crate::{DType, Dims};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transform {
    Forward,
    Inverse,
    /// Forward, from reals to the first `len / 2 + 1` terms along the last transformed axis.
    FromReal,
    /// The inverse of `FromReal`. What no real signal could have in its spectrum is ignored.
    ToReal,
}

/// An unscaled transform over the middle axes of a contiguous array. `from` keeps its values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fft {
    pub transform: Transform,
    /// `SFloat` or `DFloat`.
    pub precision: DType,
    pub outer: usize,
    /// Of the signal, along at most [`Fft::MOST_AXES`] axes.
    pub lengths: Dims,
    pub inner: usize,
    /// Aligned as complex numbers are, even if it holds reals. So is `to`.
    pub from: Dense,
    pub to: Dense,
}

impl Transform {
    /// The dtypes of the input and the output.
    pub fn dtypes(self, precision: DType) -> [DType; 2] {
        [Transform::FromReal, Transform::ToReal].map(|real| if self == real { precision } else { precision.complex() })
    }

    /// The lengths of the input and the output along the last transformed axis, where the signal's is `len`.
    pub fn lengths(self, len: usize) -> [usize; 2] {
        [Transform::ToReal, Transform::FromReal].map(|halved| if self == halved { len / 2 + 1 } else { len })
    }
}

impl Fft {
    pub const MOST_AXES: usize = 3;

    /// The signal's length along the last transformed axis, and along those before it.
    pub fn split(&self) -> (usize, &[usize]) {
        let (&last, leading) = self.lengths.split_last().expect("a transform has an axis");
        (last, leading)
    }

    /// The elements that one transform reads, and those that it writes.
    pub fn points(&self) -> [usize; 2] {
        let (last, leading) = self.split();
        self.transform.lengths(last).map(|len| len * leading.iter().product::<usize>())
    }

    /// The bytes of `from` and of `to`.
    pub fn bytes(&self) -> [usize; 2] {
        let (points, dtypes) = (self.points(), self.transform.dtypes(self.precision));
        [0, 1].map(|side| self.outer * points[side] * self.inner * dtypes[side].size())
    }
}
