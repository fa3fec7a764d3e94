//! What every layer of gpuarr shares: dtypes, layouts, the op table, programs, plans and the back-end trait.
//!
//! Nothing here knows Ruby or CUDA, and everything but [`Buffer`] is plain data.

pub mod backend;
pub mod blocking;
pub mod buffer;
pub mod builder;
pub mod dtype;
pub mod error;
pub mod formula;
pub mod layout;
pub mod ndloop;
pub mod op;
pub mod overlap;
pub mod plan;
pub mod program;
pub mod scalar;

pub use backend::{Backend, Device, HostBackend, Launch};
pub use buffer::Buffer;
pub use builder::{Builder, Term};
pub use dtype::{DType, Family};
pub use error::{Error, Result};
pub use layout::{Dims, Layout, dims};
pub use op::Op;
pub use plan::Plan;
pub use program::{Program, Reduction, Step, StepKind, Value};
pub use scalar::{Number, Scalar, round_to_odd};
pub use {half, num_complex};
