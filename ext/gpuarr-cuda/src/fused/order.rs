//! What decides the order in which a loop's kernel adds up each row.

use gpuarr_core::{Plan, Result};

use super::class::Class;
use super::grouping::Turn;
use super::nest::Nest;
use super::strategy::Skeleton;
use super::{classify_custom, geometry};

/// Loops that differ only on their kept axes, and have equal orders, give a row the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order {
    turn: Turn,
    /// The threads of a block that share a row, and the blocks that do.
    sharers: [u32; 2],
}

/// `None` for a map, which has none, and for a plan that is not a loop.
pub fn reduction_order(plan: &Plan, multiprocessors: usize) -> Result<Option<Order>> {
    let (nest, class) = match plan {
        Plan::Loop(plan) => {
            let nest = Nest::new(plan);
            let class = Class::of(&nest);
            (nest, class)
        }
        Plan::Custom(plan) => classify_custom(plan),
        _ => return Ok(None),
    };
    let grid = match class.skeleton {
        Skeleton::Map | Skeleton::Tiled { .. } => return Ok(None),
        Skeleton::Stream { blocks } => geometry::stream(&nest, &class, multiprocessors, blocks.into())?,
        Skeleton::Resident { .. } => geometry::resident(&nest, &class, multiprocessors)?.0,
    };
    Ok(Some(Order { turn: class.turn, sharers: [grid.threads[usize::from(class.is_across())], grid.blocks[1]] }))
}
