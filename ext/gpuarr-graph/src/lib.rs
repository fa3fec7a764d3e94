//! Arrays, deferred expressions, fusion and placement: everything between the Ruby binding and the back ends.
//!
//! An [`Array`] is a storage cell plus a view. A cell holds a node: an immutable value that is either stored in a
//! buffer or still an expression over other nodes. The [`Engine`] records expressions, and turns them into plans when a
//! value is needed.
//!
//! Every method of the engine that fails leaves all arrays with the values they had, so it can be called again after
//! `OutOfMemory` or `Interrupted`. Axes are passed as sets: bit `k` of a `u64` stands for axis `k`.

mod engine;
mod exec;
mod ir;
mod memory;
mod ops;
mod placement;
mod schedule;

pub use engine::{Engine, Fusion, Stats};
pub use ir::array::Array;
pub use ir::statistic::Statistic;
pub use memory::budget::Collection;
pub use memory::pin::Pin;
pub use memory::transfer::Snapshot;
pub use ops::custom::{Argument, Call, Loan, Reduced};
pub use ops::elementwise::Arg;
pub use ops::mask::Selection;
pub use ops::problem::Found;
pub use ops::random::Stream;
pub use ops::reduce::all_axes;
pub use placement::{Mode, OpenGpu};
