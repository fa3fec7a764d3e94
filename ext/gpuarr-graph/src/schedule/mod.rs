//! From pending values to plans.

pub mod bounds;
pub mod explain;
pub mod kernel;
pub mod lower;
