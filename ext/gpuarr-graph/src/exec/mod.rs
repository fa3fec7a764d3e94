//! Running plans.

pub mod immediate;
pub mod long_write;
pub mod run;
