//! Safe functions over Ruby's C API.
//!
//! Everything in the crate runs under [`entry`] with the GVL held, but for long work and a resumable call.

pub mod block;
pub mod conversion;
pub mod descriptor;
pub mod entry;
pub mod exit;
pub mod fiber;
pub mod frame;
pub mod garbage;
pub mod gvl;
pub mod header;
pub mod memory_view;
pub mod object;
pub mod stack;
pub mod value;
