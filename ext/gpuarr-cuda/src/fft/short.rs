//! Transforms of many short real signals in one pass, where cuFFT would take two or three.

use std::f64::consts::TAU;
use std::ffi::CStr;

use gpuarr_core::plan::{Fft, Transform};
use gpuarr_core::{Buffer, DType, Number, Result, Scalar};

use crate::fixed::{THREADS, Variant, address, specialize};
use crate::index::blocks;
use crate::runtime::{Arguments, Gpu, Grid};

/// The work grows with the square of the length.
const LONGEST: usize = 8;

#[derive(Hash)]
pub struct Kind {
    precision: DType,
    len: usize,
    to_real: bool,
}

impl Kind {
    pub fn of(plan: &Fft) -> Kind {
        Kind { precision: plan.precision, len: plan.lengths[0], to_real: plan.transform == Transform::ToReal }
    }
}

impl Variant for Kind {
    fn names(&self) -> &'static [&'static CStr] {
        &[c"transform"]
    }

    fn source(&self) -> String {
        let constants = [("LEN", self.len), ("TO_REAL", self.to_real.into()), ("THREADS", THREADS)];
        specialize("fft/short", &[("R", self.precision)], &constants)
    }
}

pub fn suits(plan: &Fft) -> bool {
    matches!(plan.transform, Transform::FromReal | Transform::ToReal) && matches!(plan.lengths[..], [..=LONGEST])
}

pub fn run(gpu: &'static Gpu, plan: &Fft, buffers: &[&Buffer]) -> Result<()> {
    let (kind, count) = (Kind::of(plan), plan.outer * plan.inner);
    let mut arguments = Arguments::new();
    arguments.push(address(buffers, plan.from)).push(address(buffers, plan.to)).push(plan.inner).push(count);
    for power in 0..kind.len {
        let (sine, cosine) = (TAU * power as f64 / kind.len as f64).sin_cos();
        let root = Scalar::new(plan.precision.complex(), Number::Complex(cosine, -sine));
        arguments.push_bytes(root.bytes(), root.dtype().size());
    }
    let grid = Grid::linear(blocks(count, THREADS, &[plan.outer, kind.len, plan.inner])?, THREADS);
    kind.load(gpu)?.kernel(0).launch(grid, &arguments)
}
