//! The host back end against a naive evaluator, on seeded inputs.

mod chains;
mod elementwise;
mod machines;
mod math;
mod moves;
mod reductions;
mod reference;
mod support;
