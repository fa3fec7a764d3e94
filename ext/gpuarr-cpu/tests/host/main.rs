//! The host back end against a naive evaluator, on seeded inputs.

mod elementwise;
mod machines;
mod math;
mod moves;
mod reductions;
mod reference;
mod runs;
mod support;
