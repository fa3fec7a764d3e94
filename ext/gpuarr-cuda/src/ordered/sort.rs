//! Sorting: a bitonic network for rows that fit a block, and a radix sort with one sweep per byte for longer ones.

use std::ffi::CStr;

use gpuarr_core::plan::Sort;
use gpuarr_core::{Buffer, DType, Result};

use super::{Variant, address, address_or_null, specialize, unsigned, zeroed};
use crate::runtime::{Arguments, Gpu, Grid, Module};

const DIGITS: usize = 256;
/// The longest row whose counts leave two of 32 bits spare, with the padding of its last tile.
const LONGEST_NARROW_ROW: usize = (1 << 30) - (1 << 16);
/// The keys that a block counts at least.
const SHORTEST_PIECE: usize = 1 << 14;

#[derive(Clone, Copy, Hash)]
enum Method {
    Block,
    Radix { count: DType },
}

#[derive(Hash)]
pub struct Kind {
    dtype: DType,
    positions: Option<DType>,
    method: Method,
}

impl Kind {
    pub fn of(plan: &Sort) -> Kind {
        let block = Kind { dtype: plan.dtype, positions: plan.positions, method: Method::Block };
        let count = if plan.len <= LONGEST_NARROW_ROW { DType::UInt32 } else { DType::UInt64 };
        if plan.len <= block.tile() { block } else { Kind { method: Method::Radix { count }, ..block } }
    }

    /// Threads per block and entries per thread, which fill most of the 48 KB of shared memory that any GPU has.
    fn geometry(&self) -> (usize, usize) {
        let key = self.dtype.size();
        match (self.method, self.positions) {
            (Method::Block, Some(_)) if key == 8 => (256, 8),
            (Method::Block, positions) if key == 8 || (key == 4 && positions.is_some()) => (256, 16),
            (Method::Block, _) => (512, 16),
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
            Method::Block => &[c"sort_block"],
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
            Method::Block => specialize("sort_block", &types, &constants),
            Method::Radix { count } => specialize("sort_radix", &[types[0], types[1], ("Count", count)], &constants),
        }
    }
}

pub fn run(gpu: &'static Gpu, plan: &Sort, buffers: &[&Buffer]) -> Result<()> {
    let kind = Kind::of(plan);
    let (module, sides) = (kind.load(gpu)?, [plan.from, plan.to].map(|side| address(buffers, side)));
    if let Method::Radix { count } = kind.method {
        return radix(gpu, plan, &kind, &module, count, sides);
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
    for pass in 0..passes {
        let side = (passes - 1 - pass) % 2;
        let mut arguments = Arguments::new();
        arguments.push([
            if pass == 0 { from } else { keys[1 - side] },
            keys[side],
            positions[1 - side],
            positions[side],
        ]);
        arguments.push([totals, notices, gpu.counters(), len]).push([tiles as u32, pass as u32]);
        module.kernel(1).launch(Grid::linear(rows * tiles, threads), &arguments)?;
    }
    Ok(())
}
