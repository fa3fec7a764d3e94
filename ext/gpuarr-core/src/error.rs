//! Everything that can go wrong below the binding, which maps each case to an exception class.

use crate::{DType, Device};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{op}: shapes {left:?} and {right:?} do not broadcast; aligned from the end, lengths must be equal or 1")]
    Broadcast { op: &'static str, left: Vec<usize>, right: Vec<usize> },
    #[error("{op}: shapes {left:?} and {right:?} do not match")]
    Mismatch { op: &'static str, left: Vec<usize>, right: Vec<usize> },
    #[error("{op}: cannot reduce an empty array of shape {shape:?}")]
    EmptyReduction { op: &'static str, shape: Vec<usize> },
    #[error("{op} is not defined for {dtype}")]
    Unsupported { op: &'static str, dtype: DType },
    #[error("shape {shape:?} has too many elements")]
    TooLarge { shape: Vec<usize> },
    #[error("{rank} dimensions are too many; the limit is {}", crate::layout::MAX_RANK)]
    TooManyAxes { rank: usize },
    #[error("axis {axis} is out of range or repeated for an array of {rank} dimensions")]
    Axis { axis: isize, rank: usize },
    #[error("index {index} is out of range for length {len}")]
    Index { index: i128, len: usize },
    #[error("cannot read an array that was never filled")]
    Unfilled,
    #[error("divided by 0")]
    ZeroDivision,
    #[error("{op}: {cause}")]
    Overlap { op: &'static str, cause: &'static str },
    #[error("out of {device} memory: {requested} bytes requested with {in_use} in use")]
    OutOfMemory { device: Device, requested: usize, in_use: usize },
    #[error("a kernel did not compile:\n{log}\n{listing}")]
    Compile { log: String, listing: String },
    /// The GPU or one of its libraries cannot be used. The message names the fix.
    #[error("{0}")]
    Unavailable(String),
    #[error("{action} failed on the GPU: {reason}")]
    Fault { action: &'static str, reason: String },
    /// Work stopped early for [`blocking::interrupted`](crate::blocking::interrupted). It can be asked for again.
    #[error("interrupted")]
    Interrupted,
    /// Another call is at work on a value or a device that this one needs. It can be asked for again once that has ended.
    #[error("busy")]
    Busy,
    #[error("internal error in gpuarr: {0}")]
    Internal(String),
}
