//! Searches of a sorted table, which stays in the caches as far as it fits.

use std::ffi::CStr;

use gpuarr_core::plan::{Search, Seek};
use gpuarr_core::{Buffer, DType, Result};

use crate::fixed::{THREADS, Variant, address, specialize};
use crate::runtime::{Arguments, Gpu, Grid};

/// The values that a thread looks for.
const TOGETHER: usize = 4;

#[derive(Hash)]
pub struct Kind {
    dtype: DType,
    seek: Seek,
    result: DType,
    position: DType,
}

impl Kind {
    pub fn of(plan: &Search) -> Kind {
        let position = if u32::try_from(plan.entries).is_ok() { DType::UInt32 } else { DType::UInt64 };
        Kind { dtype: plan.dtype, seek: plan.seek, result: plan.result, position }
    }
}

impl Variant for Kind {
    fn names(&self) -> &'static [&'static CStr] {
        &[c"search"]
    }

    fn source(&self) -> String {
        let constants = [
            ("THREADS", THREADS),
            ("TOGETHER", TOGETHER),
            ("MEMBER", (self.seek == Seek::Member).into()),
            ("HEIGHT", (self.seek == Seek::Height).into()),
            ("EQUALS", self.seek.passes_equals().into()),
        ];
        specialize(
            "sort/search",
            &[("T", self.dtype), ("Result", self.result), ("Position", self.position)],
            &constants,
        )
    }
}

pub fn run(gpu: &'static Gpu, plan: &Search, buffers: &[&Buffer]) -> Result<()> {
    let operands = [plan.sorted, plan.heights.unwrap_or(plan.sorted), plan.values, plan.to];
    let mut arguments = Arguments::new();
    arguments.push(operands.map(|operand| address(buffers, operand))).push([plan.entries, plan.len]);
    let grid = Grid::linear(plan.len.div_ceil(TOGETHER * THREADS), THREADS);
    Kind::of(plan).load(gpu)?.kernel(0).launch(grid, &arguments)
}
