//! Everything about a loop's layout that its kernel's source depends on. Sizes and offsets only pick among a few.

use smallvec::SmallVec;

use super::grouping::Turn;
use super::nest::{Nest, Operand, Role};
use super::strategy::{self, Skeleton, Strategy};
use crate::index::{Indexing, moving_axes, reach};

/// The names are those of `kernels/nest.cuh`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Class {
    pub skeleton: Skeleton,
    pub indexing: Indexing,
    pub rank: u8,
    pub kept: u8,
    axis: u8,
    pub width: u8,
    pub ragged: bool,
    pub batch: u8,
    pub threads: u16,
    pub turn: Turn,
    /// The axes along which each operand moves.
    pub moving: SmallVec<[u8; 16]>,
    /// Which operands a tiled map turns. Empty for other skeletons.
    crosswise: SmallVec<[bool; 16]>,
}

impl Class {
    pub fn of(nest: &Nest) -> Class {
        let axis = nest.memory_axis();
        let Strategy { skeleton, width, batch, threads, turn } = strategy::choose(nest, axis);
        let in_memory = nest.operands.iter().filter(|operand| operand.role != Role::Offset);
        let reaches = in_memory.map(|operand| reach(nest.shape(), &operand.strides, operand.dtype.size()));
        let moving = |operand: &Operand| if operand.role == Role::Offset { 0 } else { moving_axes(&operand.strides) };
        Class {
            skeleton,
            indexing: Indexing::holding(reaches.fold(nest.size(), usize::max)),
            rank: nest.rank as u8,
            kept: nest.kept as u8,
            axis: axis as u8,
            width: width as u8,
            ragged: !nest.shape()[axis].is_multiple_of(width),
            batch: batch as u8,
            threads: threads as u16,
            turn,
            moving: nest.operands.iter().map(|operand| moving(operand) as u8).collect(),
            crosswise: match skeleton {
                Skeleton::Tiled { cross, .. } => {
                    nest.operands.iter().map(|operand| operand.is_crosswise(cross.into(), axis)).collect()
                }
                _ => SmallVec::new(),
            },
        }
    }

    pub fn axis(&self) -> usize {
        self.axis.into()
    }

    /// Whether memory runs across the rows.
    pub fn is_across(&self) -> bool {
        self.axis < self.kept
    }

    pub fn is_crosswise(&self, position: usize) -> bool {
        self.crosswise.get(position) == Some(&true)
    }

    /// The axis along which the packs of the operand at this position lie.
    pub fn axis_of(&self, position: usize) -> usize {
        match self.skeleton {
            Skeleton::Tiled { cross, .. } if self.is_crosswise(position) => cross.into(),
            _ => self.axis(),
        }
    }

    /// The elements that an item has of the operand at this position.
    pub fn width_of(&self, position: usize) -> usize {
        if self.moving[position] >> self.axis & 1 == 1 { self.width.into() } else { 1 }
    }

    /// The loop's shape, in items.
    pub fn shape(&self, nest: &Nest) -> impl Iterator<Item = usize> {
        let items = |(axis, &len): (usize, &usize)| {
            if axis == self.axis() { (len + usize::from(self.width) - 1) >> self.width.trailing_zeros() } else { len }
        };
        nest.shape().iter().enumerate().map(items)
    }

    /// The items on the kept axes, and on the reduced ones.
    pub fn items(&self, nest: &Nest) -> (usize, usize) {
        (self.shape(nest).take(nest.kept).product(), self.shape(nest).skip(nest.kept).product())
    }
}
