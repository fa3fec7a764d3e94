//! Moving untyped elements: the `Copy` and `Swap` plans, and the gathers and scatters around a loop's tiles.
#![allow(unsafe_code)]

pub mod cache;
mod copy;
pub mod grid;
mod indexed;
mod offsets;
mod transpose;

pub use copy::{copy, copy_slice};
pub use indexed::swap;

/// What moving a byte within the caches takes, in picoseconds.
pub const PICOS_PER_BYTE: usize = 15;
/// The same for an element that is moved on its own.
pub const PICOS_PER_ELEMENT: usize = 300;
