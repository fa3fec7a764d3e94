//! Where values are stored.

pub mod budget;
pub mod lend;
pub mod pin;
pub mod residence;
pub mod transfer;
