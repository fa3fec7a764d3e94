//! Arrays and the graph of values behind them.

pub mod array;
pub mod lists;
pub mod node;
pub mod slicing;
pub mod statistic;
pub mod view;
