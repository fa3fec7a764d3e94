//! The positions of a mask's wanted bytes, in one launch.

use std::ffi::CStr;

use gpuarr_core::plan::Compact;
use gpuarr_core::{Buffer, DType, Result};

use crate::fixed::{THREADS, Variant, address, address_or_null, boards, specialize, unsigned};
use crate::runtime::{Arguments, Gpu, Grid};

/// The bytes of the mask that a block takes.
const TILE: usize = THREADS * 64;

#[derive(Hash)]
pub struct Kind(DType);

impl Kind {
    pub fn of(plan: &Compact) -> Kind {
        Kind(unsigned(plan.dtype))
    }
}

impl Variant for Kind {
    fn names(&self) -> &'static [&'static CStr] {
        &[c"compact"]
    }

    fn source(&self) -> String {
        specialize("scan/compact", &[("Position", self.0)], &[("THREADS", THREADS)])
    }
}

pub fn run(gpu: &'static Gpu, plan: &Compact, buffers: &[&Buffer]) -> Result<()> {
    let (module, mask) = (Kind::of(plan).load(gpu)?, address(buffers, plan.mask));
    let begin = mask % 16;
    let tiles = (begin + plan.len).div_ceil(TILE);
    let board = boards(gpu, 1, tiles, size_of::<u64>())?;
    let mut arguments = Arguments::new();
    arguments.push([mask - begin, address(buffers, plan.to), address_or_null(&board), gpu.counters()]);
    arguments.push([begin, begin + plan.len, plan.count]).push(u8::from(plan.wanted));
    module.kernel(0).launch(Grid::linear(tiles, THREADS), &arguments)
}
