//! Plans that read a small second operand many times for each element of the first.

use super::Dense;
use crate::DType;

/// What a [`Search`] gives for each value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Seek {
    /// The number of lower entries, as `Int32` or `Int64`.
    First,
    /// The number of entries that are not higher.
    Last,
    /// Whether an entry equals it, as a `Bit`. A NaN equals nothing.
    Member,
    /// The height there of the straight lines through the entries and their heights, which are floats. Beyond either
    /// end it is that end's height, and at a NaN it is NaN.
    Height,
}

impl Seek {
    /// Whether the search goes past the entries that equal the value.
    pub fn passes_equals(self) -> bool {
        matches!(self, Seek::Last | Seek::Height)
    }
}

/// Looks up `len` values in a table that is in the order of a [`Sort`](super::Sort). Any other order gives arbitrary
/// answers, but no read outside the table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Search {
    /// `Int32`, `Int64`, `UInt64`, `SFloat` or `DFloat`, for the table, its heights and the values.
    pub dtype: DType,
    pub seek: Seek,
    pub entries: usize,
    pub sorted: Dense,
    /// One per entry, for [`Seek::Height`] alone.
    pub heights: Option<Dense>,
    pub len: usize,
    pub values: Dense,
    pub result: DType,
    pub to: Dense,
}

/// Slides `taps` weights along each row of a contiguous matrix. Result `i` is the sum over `j` of
/// `weights[j] * row[i + j - lead]`, without the terms that fall outside the row. Integers wrap.
///
/// Each piece of `span` taps is summed apart, so the result is `rows` by [`pieces`](Correlate::pieces) by `count`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Correlate {
    /// `Int32`, `Int64`, `SFloat` or `DFloat`.
    pub dtype: DType,
    pub rows: usize,
    pub len: usize,
    pub from: Dense,
    pub taps: usize,
    pub span: usize,
    pub weights: Dense,
    /// Less than `taps`.
    pub lead: usize,
    pub count: usize,
    pub to: Dense,
}

impl Correlate {
    pub fn pieces(&self) -> usize {
        self.taps.div_ceil(self.span)
    }
}
