//! Sliding sums of products: through tiles in shared memory, or a thread for each result where rows are short.

use std::ffi::CStr;

use gpuarr_core::plan::Correlate;
use gpuarr_core::{Buffer, DType, Result};

use crate::fixed::{Variant, address, specialize, unsigned};
use crate::runtime::{Arguments, Gpu, Grid};

const THREADS: usize = 128;
/// The results that a thread computes in a tile.
const EACH: usize = 15;
pub const TILE: usize = THREADS * EACH;
/// Fewer results than this in a row would leave most of a tile idle.
const SHORTEST_ROW: usize = 256;

#[derive(Hash)]
pub struct Kind {
    dtype: DType,
    tiled: bool,
}

impl Kind {
    pub fn of(plan: &Correlate) -> Kind {
        let dtype = if plan.dtype.is_float() { plan.dtype } else { unsigned(plan.dtype) };
        Kind { dtype, tiled: plan.count >= SHORTEST_ROW }
    }
}

impl Variant for Kind {
    fn names(&self) -> &'static [&'static CStr] {
        &[c"correlate"]
    }

    fn source(&self) -> String {
        let constants = [
            ("THREADS", THREADS),
            ("EACH", EACH),
            ("FLOATS", self.dtype.is_float().into()),
            ("TILED", self.tiled.into()),
        ];
        specialize("blas/correlate", &[("T", self.dtype)], &constants)
    }
}

pub fn run(gpu: &'static Gpu, plan: &Correlate, buffers: &[&Buffer]) -> Result<()> {
    let (&Correlate { len, taps, span, lead, count, .. }, lines) = (plan, plan.rows * plan.pieces());
    let kind = Kind::of(plan);
    let (module, mut arguments) = (kind.load(gpu)?, Arguments::new());
    arguments.push([plan.from, plan.weights, plan.to].map(|operand| address(buffers, operand)));
    arguments.push([len, taps, span, plan.pieces(), lead, count, lines * count]);
    if !kind.tiled {
        return module.kernel(0).launch(Grid::linear((lines * count).div_ceil(THREADS), THREADS), &arguments);
    }
    let tiles = count.div_ceil(TILE);
    module.kernel(0).launch(Grid::linear(lines * tiles, THREADS), arguments.push(tiles as u32))
}
