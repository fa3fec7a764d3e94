//! One loop or call of a partition, and how it reaches the values that it reads.
//!
//! A view of a pending value is pushed down to the stored leaves. Each value is reached by a *map*: a layout over the
//! loop's shape that gives, for each turn of the loop, the position of the value's element.

use gpuarr_core::layout::is_same_shape;
use gpuarr_core::plan::MAX_LOOP_RANK;
use gpuarr_core::{Device, Dims, Layout, dims};

use super::graph::{Edge, Graph, Id};
use crate::ir::statistic::Reducer;

/// A position among a kernel's maps.
pub type Map = usize;
/// The map of a value whose elements the loop goes through in order.
pub const IDENTITY: Map = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// Store the results, of which the root is one.
    Store,
    /// Put the root's operand with this number into its part of a join.
    Part(usize),
    Write,
    Call,
}

pub struct Kernel {
    pub goal: Goal,
    pub root: Id,
    pub device: Device,
    pub shape: Dims,
    /// The set of reduced axes, if the loop reduces.
    pub reduced: Option<u64>,
    /// As [`Nest::ordered_unit`](gpuarr_core::ndloop::Nest).
    pub ordered_unit: Option<usize>,
    /// Whether it computes a reduction that is broadcast back over its row.
    pub has_row_values: bool,
    /// The entries that it stores whole.
    pub results: Vec<Id>,
    maps: Vec<Layout>,
}

impl Kernel {
    pub fn new(goal: Goal, root: Id, device: Device, shape: &[usize]) -> Kernel {
        let maps = vec![Layout::contiguous(shape, 1).expect("the shape of an array is within the limits")];
        let (reduced, ordered_unit, results) = Default::default();
        Kernel { goal, root, device, shape: dims(shape), reduced, ordered_unit, has_row_values: false, results, maps }
    }

    /// Kernels run in this order. A root comes after all that its kernel loads.
    pub fn turn(&self) -> (Id, usize) {
        (self.root, if let Goal::Part(number) = self.goal { number } else { 0 })
    }

    /// How many turns the loop takes.
    pub fn work(&self) -> usize {
        self.maps[IDENTITY].size()
    }

    pub fn layout(&self, map: Map) -> &Layout {
        &self.maps[map]
    }

    /// The map by which the loop reaches an operand of an expression that has `shape`, and that it reaches by `map`.
    /// `None` if strides cannot express it.
    pub fn through(&mut self, graph: &Graph, edge: Edge, shape: &[usize], map: Map) -> Option<Map> {
        let Some(layout) = graph.layout(edge, shape) else { return Some(map) };
        let is_direct = map == IDENTITY && is_same_shape(shape, &self.shape);
        Some(self.intern(if is_direct { layout } else { layout.through(&self.maps[map])? }))
    }

    /// The map of a result that has one element per row.
    pub fn row_map(&mut self, axes: u64) -> Map {
        let rows = Layout::contiguous(&Reducer::kept_shape(&self.shape, axes, true), 1).ok();
        self.intern(rows.and_then(|rows| rows.broadcast(&self.shape)).expect("a reduced shape broadcasts back"))
    }

    fn intern(&mut self, layout: Layout) -> Map {
        self.maps.iter().position(|map| map.is_same_walk(&layout)).unwrap_or_else(|| {
            self.maps.push(layout);
            self.maps.len() - 1
        })
    }

    pub fn repeats_elements(&self, map: Map) -> bool {
        self.shape.iter().zip(&self.maps[map].strides).any(|(&len, &stride)| len > 1 && stride == 0)
    }

    /// A loop with too many axes is staged down, which positions cannot be. One axis is spare, for a reduction.
    pub fn can_count_positions(&self) -> bool {
        self.shape.iter().filter(|len| **len > 1).count() < MAX_LOOP_RANK
    }

    /// Whether a reduction can be added up in its own order beside those that the loop has.
    pub fn keeps_order_of(&self, unit: Option<usize>) -> bool {
        unit.is_none() || self.ordered_unit.is_none() || self.ordered_unit == unit
    }

    pub fn add_reduction(&mut self, id: Id, axes: u64, unit: Option<usize>) {
        (self.reduced, self.ordered_unit) = (Some(axes), self.ordered_unit.or(unit));
        self.results.push(id);
    }
}
