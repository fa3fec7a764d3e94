//! Arrays, deferred expressions, fusion and placement: everything between the Ruby binding and the back ends.
//!
//! An [`Array`] is a storage cell plus a view. A cell holds a node: an immutable value that is either stored in a
//! buffer or still an expression over other nodes. The [`Engine`] records expressions, and turns them into plans when a
//! value is needed.
//!
//! Every method of the engine that fails leaves all arrays with the values they had, so it can be called again after
//! `OutOfMemory` or `Interrupted`. Axes are passed as sets: bit `k` of a `u64` stands for axis `k`.

mod array;
mod budget;
mod churn;
mod correlate;
mod custom;
mod element;
mod elementwise;
mod engine;
mod evaluate;
mod explain;
mod facts;
mod fft;
mod generate;
mod index;
mod kernel;
mod lend;
mod linalg;
mod lists;
mod long_write;
mod lower;
mod mask;
mod matmul;
mod node;
mod ordered;
mod pin;
mod placement;
mod problem;
mod random;
mod record;
mod reduce;
mod residence;
mod roll;
mod search;
mod slicing;
mod small;
mod statistic;
mod swap;
mod transfer;
mod view;
mod weight;
mod write;

pub use array::Array;
pub use budget::Collection;
pub use custom::{Argument, Call, Loan, Reduced};
pub use elementwise::Arg;
pub use engine::{Engine, Fusion, Stats};
pub use mask::Selection;
pub use pin::Pin;
pub use placement::{Mode, OpenGpu};
pub use problem::Found;
pub use random::Stream;
pub use reduce::all_axes;
pub use statistic::Statistic;
pub use transfer::Snapshot;
