//! Which axis a loop takes whole in each turn, so that slices, stacks and reductions along it cost nothing.

use gpuarr_core::Device;

use super::graph::{Graph, Id};
use crate::ir::op::{Recipe, SHORT_AXIS};

/// In the op table's units. No kernel grows past this by unrolling, or by computing a value through several views.
pub const COSTLIEST_KERNEL: u32 = 1200;

/// For each entry, bit `n` says that the pending elementwise work under it folds or stacks an axis of length `n`.
pub struct ShortAxes(Vec<u32>);

impl ShortAxes {
    pub fn of(graph: &Graph) -> ShortAxes {
        let mut lengths = vec![0; graph.entries.len()];
        for (id, entry) in graph.entries.iter().enumerate() {
            let own = match &entry.recipe {
                Some(Recipe::Fold(reducer)) => 1 << (graph.edges(id).len() / reducer.arity()),
                Some(Recipe::Stack(_)) => 1 << graph.edges(id).len(),
                _ => 0,
            };
            let is_fusable = |&operand: &Id| graph.entries[operand].recipe.as_ref().is_some_and(|it| !it.is_barrier());
            lengths[id] = graph.operands(id).filter(is_fusable).fold(own, |all, operand| all | lengths[operand]);
        }
        ShortAxes(lengths)
    }

    /// The axis that the kernel of an entry should unroll.
    pub fn axis_for(&self, graph: &Graph, id: Id, device: Device) -> Option<usize> {
        let shape = graph.shape(id);
        let is_short = |&axis: &usize| (2..=SHORT_AXIS).contains(&shape[axis]) && self.0[id] >> shape[axis] & 1 == 1;
        let axis = match graph.entries[id].recipe {
            Some(Recipe::Stack(axis)) => return Some(axis),
            // Only there does a reduction keep its order of additions: see `Order::unrolled`.
            Some(Recipe::Reduce(reducer)) => Some(shape.len().checked_sub(1)?)
                .filter(|last| device == Device::Cuda && reducer.axes >> last == 0 && is_short(last)),
            _ => (0..shape.len()).rfind(is_short),
        }?;
        let cost = |other: Id| {
            let copies = if graph.shape(other).contains(&shape[axis]) { shape[axis] as u32 } else { 1 };
            graph.entries[other].cost.saturating_mul(copies)
        };
        ((0..=id).map(cost).fold(0, u32::saturating_add) <= COSTLIEST_KERNEL).then_some(axis)
    }
}
