//! Cuts a transposing copy into tiles that are long in the order of both its sides.

use gpuarr_core::Dims;
use gpuarr_core::plan::{Copy, Place};

use crate::index::Indexing;
use crate::runtime::Arguments;

/// Each axis costs the kernel several instructions per unit.
const MOST_AXES: usize = 8;
/// A smaller copy stays in the cache, in whatever order it is read.
const SMALLEST_SIZE: usize = 1 << 14;

pub struct Tiling {
    /// The axes, from the one along which the source runs to the one along which it leaps.
    read_order: Dims,
    /// The base-2 logarithm of a tile's length on each axis.
    bits: Dims,
}

/// The bytes between neighbours on an axis, if the indices in a table were neighbours too. The most for a broadcast.
fn gap(place: &Place, axis: usize) -> usize {
    let tables = place.lookups.iter().filter(|lookup| lookup.table.strides[axis] != 0);
    let bytes: usize = tables.map(|lookup| lookup.scale.unsigned_abs()).sum();
    (bytes + place.strided.strides[axis].unsigned_abs()).wrapping_sub(1)
}

impl Tiling {
    /// Tiles of `units` units, a power of two. `None` if the copy needs none.
    pub fn of(plan: &Copy, units: usize) -> Option<Tiling> {
        let (rank, last) = (plan.shape.len(), plan.shape.len() - 1);
        if !(2..=MOST_AXES).contains(&rank) || plan.shape.iter().product::<usize>() < SMALLEST_SIZE {
            return None;
        }
        let write_order: Dims = (0..rank).rev().collect();
        let mut read_order = write_order.clone();
        read_order.sort_by_key(|&axis| gap(&plan.from, axis));
        if read_order[0] == last || gap(&plan.from, last) == usize::MAX {
            return None;
        }
        // Each bit goes to the side whose run of neighbouring units is shorter so far.
        let mut bits = Dims::from_elem(0, rank);
        for _ in 0..units.ilog2() {
            let run = |order: &Dims| {
                let open = order.iter().position(|&axis| 1 << bits[axis] < plan.shape[axis])?;
                Some((order[..=open].iter().map(|&axis| bits[axis]).sum::<usize>(), order[open]))
            };
            let (_, axis) = [run(&write_order)?, run(&read_order)?].into_iter().min_by_key(|&(run, _)| run)?;
            bits[axis] += 1;
        }
        Some(Tiling { read_order, bits })
    }

    /// The tiles along each axis.
    pub fn tiles(&self, shape: &[usize]) -> impl Iterator<Item = usize> {
        shape.iter().zip(&self.bits).map(|(len, bits)| len.div_ceil(1 << bits))
    }

    /// The kernel's `Tiling`.
    pub fn push(&self, arguments: &mut Arguments, indexing: Indexing, shape: &[usize]) {
        indexing.push_shape(arguments, self.tiles(shape));
        for (axis, &len) in shape.iter().enumerate() {
            let read_shift = self.read_order.iter().take_while(|&&other| other != axis).map(|&other| self.bits[other]);
            let side = [len, 1 << self.bits[axis], read_shift.sum(), self.bits[axis + 1..].iter().sum()];
            side.into_iter().for_each(|value| indexing.push(arguments, value));
        }
    }
}
