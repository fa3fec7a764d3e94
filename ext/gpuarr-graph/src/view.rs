//! Which elements of a storage cell an array stands for.

use std::rc::Rc;

use gpuarr_core::layout::extent;
use gpuarr_core::plan::{Lookup, Place, Slot, Strided};
use gpuarr_core::{DType, Dims, Layout, Result};

use crate::node::Node;

/// An element lies at its offset in `layout`, plus `scale` times its entry in the table of each pick.
///
/// Every table has a layout over the view's own axes, so slicing or transposing an indexed view is the same strided
/// step on each layout, and never reads a table. `layout` alone stays inside the cell.
#[derive(Clone)]
pub struct View {
    /// The cell's dtype, except in a field of a record.
    pub dtype: DType,
    pub layout: Layout,
    pub picks: Vec<Pick>,
    /// Whether two indices may name one element.
    pub repeats: bool,
}

#[derive(Clone)]
pub struct Pick {
    /// Stored `Int32` or `Int64` entries that are in range. Holding the node makes them a snapshot.
    pub table: Rc<Node>,
    pub layout: Layout,
    pub scale: isize,
    /// No entry is higher than this, and none is negative.
    pub highest: usize,
}

pub fn strided(slot: Slot, layout: &Layout) -> Strided {
    Strided { slot, offset: layout.offset, strides: Dims::from_slice(&layout.strides) }
}

/// An operand from a layout that counts elements of `dtype`.
#[inline]
pub fn in_bytes(slot: Slot, elements: &Layout, dtype: DType) -> Strided {
    let (mut operand, size) = (strided(slot, elements), dtype.size() as isize);
    operand.offset *= size;
    operand.strides.iter_mut().for_each(|stride| *stride *= size);
    operand
}

/// The same layout with its offset and strides passed through `convert`.
pub fn rescaled(layout: &Layout, convert: impl Fn(isize) -> isize) -> Layout {
    let mut layout = layout.clone();
    layout.offset = convert(layout.offset);
    layout.strides.iter_mut().for_each(|stride| *stride = convert(*stride));
    layout
}

impl View {
    #[inline]
    pub fn new(dtype: DType, layout: Layout) -> View {
        View { dtype, layout, picks: Vec::new(), repeats: false }
    }

    /// Takes the same step on every layout. A step that fails does so on the first, before anything has changed.
    #[inline]
    pub fn change(&mut self, step: impl Fn(&mut Layout) -> Result<()>) -> Result<()> {
        step(&mut self.layout)?;
        self.picks.iter_mut().try_for_each(|pick| step(&mut pick.layout))
    }

    /// No element lies at a higher offset than this.
    pub fn reach(&self) -> usize {
        let (_, high) = extent(&self.layout.shape, &self.layout.strides, self.layout.offset);
        let picked: isize = self.picks.iter().map(|pick| (pick.scale * pick.highest as isize).max(0)).sum();
        (high + picked).max(0) as usize
    }

    /// The view for a plan whose buffers are `nodes`, to which `base` and the tables are added.
    pub fn place(&self, base: &Rc<Node>, nodes: &mut Vec<Rc<Node>>) -> Place {
        let mut add = |node: &Rc<Node>, layout| {
            nodes.push(node.clone());
            strided(nodes.len() - 1, layout)
        };
        let strided = add(base, &self.layout);
        let lookups = self
            .picks
            .iter()
            .map(|pick| Lookup { table: add(&pick.table, &pick.layout), dtype: pick.table.dtype, scale: pick.scale })
            .collect();
        Place { strided, lookups }
    }
}
