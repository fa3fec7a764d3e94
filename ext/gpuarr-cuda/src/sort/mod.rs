//! Sorting: a bitonic network for short rows, merging for those that fit in shared memory, and a radix sort with one
//! sweep per byte for longer ones.

pub mod search;

use std::ffi::CStr;

use gpuarr_core::plan::Sort;
use gpuarr_core::{Buffer, DType, Result};

use crate::fixed::{Variant, address, address_or_null, specialize, unsigned, zeroed};
use crate::index::blocks;
use crate::runtime::{Arguments, Gpu, Grid, Module};

const DIGITS: usize = 256;
/// What a warp holds. Longer rows merge faster.
const LONGEST_NETWORK: usize = 256;
/// The longest row whose counts leave two of 32 bits spare, with the padding of its last tile.
const LONGEST_NARROW_ROW: usize = (1 << 30) - (1 << 16);
/// The keys that a block counts at least.
const SHORTEST_PIECE: usize = 1 << 14;

#[derive(Clone, Copy, Hash)]
enum Method {
    Network,
    Merge,
    Radix { count: DType },
}

#[derive(Hash)]
pub struct Kind {
    dtype: DType,
    positions: Option<DType>,
    method: Method,
}

impl Kind {
    /// For a GPU whose blocks may have `shared` bytes.
    pub fn of(plan: &Sort, shared: usize) -> Kind {
        let by = |method| Kind { dtype: plan.dtype, positions: plan.positions, method };
        let merge = by(Method::Merge);
        if plan.len <= LONGEST_NETWORK {
            by(Method::Network)
        } else if plan.len <= merge.tile() && merge.room(plan.len) <= shared {
            merge
        } else {
            by(Method::Radix { count: if plan.len <= LONGEST_NARROW_ROW { DType::UInt32 } else { DType::UInt64 } })
        }
    }

    /// The size of an `Entry` in `entries.cuh`.
    fn entry(&self) -> usize {
        let key = self.dtype.size();
        if key < 4 { 4 } else { key + 4 * usize::from(self.positions.is_some()) }
    }

    /// The shared memory in which a row is merged.
    fn room(&self, len: usize) -> usize {
        len.next_multiple_of(self.geometry().1) * self.entry()
    }

    /// Threads per block and entries per thread. A radix tile nearly fills the 48 KB that any GPU can share.
    fn geometry(&self) -> (usize, usize) {
        let key = self.dtype.size();
        match (self.method, self.positions) {
            (Method::Network, _) => (256, LONGEST_NETWORK / 32),
            (Method::Merge, _) => (1024, if self.entry() > 8 { 9 } else { 17 }),
            (Method::Radix { .. }, positions) => (384, 80 / (key.max(4) + positions.map_or(0, DType::size))),
        }
    }

    fn tile(&self) -> usize {
        self.geometry().0 * self.geometry().1
    }
}

impl Variant for Kind {
    fn names(&self) -> &'static [&'static CStr] {
        match self.method {
            Method::Network => &[c"sort_network"],
            Method::Merge => &[c"sort_merge"],
            Method::Radix { .. } => &[c"count_digits", c"sort_pass"],
        }
    }

    fn source(&self) -> String {
        let (key, (threads, items)) = (unsigned(self.dtype), self.geometry());
        let fraction_bits = match self.dtype {
            DType::SFloat => f32::MANTISSA_DIGITS - 1,
            DType::DFloat => f64::MANTISSA_DIGITS - 1,
            _ => 0,
        };
        let types = [("Key", key), ("Position", self.positions.map_or(key, unsigned))];
        let constants = [
            ("SIGNED", self.dtype.is_signed().into()),
            ("FRACTION", (1 << fraction_bits) - 1),
            ("POSITIONS", self.positions.is_some().into()),
            ("THREADS", threads),
            ("ITEMS", items),
        ];
        match self.method {
            Method::Network => specialize("sort/network", &types, &constants),
            Method::Merge => specialize("sort/merge", &types, &constants),
            Method::Radix { count } => specialize("sort/radix", &[types[0], types[1], ("Count", count)], &constants),
        }
    }
}

pub fn run(gpu: &'static Gpu, plan: &Sort, buffers: &[&Buffer]) -> Result<()> {
    let kind = Kind::of(plan, gpu.driver.shared_memory);
    let (module, sides) = (kind.load(gpu)?, [plan.from, plan.to].map(|side| address(buffers, side)));
    if let Method::Radix { count } = kind.method {
        return radix(gpu, plan, &kind, &module, count, sides);
    } else if let Method::Merge = kind.method {
        let grid = Grid::linear(blocks(plan.rows, 1, &[plan.rows, plan.len])?, plan.len.div_ceil(kind.geometry().1));
        let grid = Grid { shared: kind.room(plan.len) as u32, ..grid };
        return module.kernel(0).launch(grid, Arguments::new().push(sides).push(plan.len as u32));
    }
    let width = plan.len.next_power_of_two();
    let grid = Grid::linear(plan.rows.div_ceil(kind.tile() / width), kind.geometry().0);
    module.kernel(0).launch(grid, Arguments::new().push(sides).push(plan.rows).push([plan.len as u32, width.ilog2()]))
}

fn radix(
    gpu: &'static Gpu,
    plan: &Sort,
    kind: &Kind,
    module: &Module,
    count: DType,
    [from, to]: [usize; 2],
) -> Result<()> {
    let (&Sort { rows, len, .. }, threads) = (plan, kind.geometry().0);
    let (passes, tiles) = (plan.dtype.size(), len.div_ceil(kind.tile()));
    let can_skip = !plan.dtype.is_signed() && !plan.dtype.is_float() && plan.positions.is_none();
    let first = if can_skip { plan.settled.min(passes - 1) } else { 0 };
    let spare = |dtype: Option<DType>| {
        dtype.filter(|_| passes > 1).map(|dtype| gpu.scratch(rows * len * dtype.size())).transpose()
    };
    let spare_keys = [spare(Some(plan.dtype))?, spare(plan.positions.map(|_| plan.dtype))?];
    let spare_positions = spare(plan.positions)?;
    let counts = zeroed(gpu, rows * (passes + tiles) * DIGITS * count.size())?;
    let (totals, notices) = (counts.address(), counts.address() + rows * passes * DIGITS * count.size());

    let pieces = len.div_ceil(SHORTEST_PIECE).min((4 * gpu.driver.multiprocessors).div_ceil(rows));
    let grid = Grid::linear(rows * pieces, threads);
    module.kernel(0).launch(grid, Arguments::new().push([from, totals, len]).push(pieces as u32))?;

    // Passes go to and fro between two buffers, and the last lands in the first of each pair.
    let keys = [spare_keys[1].as_ref().map_or(to, Buffer::address), address_or_null(&spare_keys[0])];
    let positions = [to, address_or_null(&spare_positions)];
    for pass in first..passes {
        let side = (passes - 1 - pass) % 2;
        let mut arguments = Arguments::new();
        arguments.push([
            if pass == first { from } else { keys[1 - side] },
            keys[side],
            positions[1 - side],
            positions[side],
        ]);
        arguments.push([totals, notices, gpu.counters(), len]).push([tiles, pass, pass - first].map(|it| it as u32));
        module.kernel(1).launch(Grid::linear(rows * tiles, threads), &arguments)?;
    }
    Ok(())
}
