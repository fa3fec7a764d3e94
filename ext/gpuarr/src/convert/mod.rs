//! Between Ruby values and the engine's: numbers, subscripts, nested Arrays and bytes.

pub mod arguments;
pub mod bytes;
pub mod cast;
pub mod infer_shape;
pub mod literal;
pub mod number;
pub mod span;
pub mod subscript;
pub mod text;
