//! The operations, a module for each family. They all add their nodes through [`record`].

mod axis_order;
mod call;
mod churn;
mod correlate;
pub mod custom;
mod element;
mod elementwise;
mod evaluate;
mod fft;
mod generate;
mod index;
mod join;
mod linalg;
pub mod mask;
mod operand;
pub mod problem;
mod product;
pub mod random;
pub mod record;
mod reduce;
mod scan;
mod search;
mod sort;
mod swap;
mod transfer;
mod value_checks;
mod write;
