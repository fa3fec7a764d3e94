//! The operations, a module for each family.

pub mod churn;
pub mod correlate;
pub mod custom;
pub mod element;
pub mod elementwise;
pub mod fft;
pub mod generate;
pub mod index;
pub mod linalg;
pub mod mask;
pub mod problem;
pub mod product;
pub mod random;
pub mod record;
pub mod reduce;
pub mod roll;
pub mod search;
pub mod sort;
pub mod swap;
pub mod value_checks;
pub mod write;
