//! The one model of what work costs. Fusion, writes and placement all ask it.
//!
//! Times are estimated from the work and never clocked, so every run of a program decides alike.

use std::ops::{Add, Mul};

use gpuarr_core::plan::{Place, Strided};
use gpuarr_core::{DType, Plan, Step, StepKind};

/// In the op table's units, where an addition is 1: recomputing this much costs less than a kernel and a buffer for it.
pub const CHEAP: u32 = 4;

const NANOS_PER_BYTE: f32 = 0.02;
/// For each element, and each unit of the op table's cost.
const NANOS_PER_COST: f32 = 0.03;
/// For each byte of a multiply-add in a matrix product, which runs from registers.
const NANOS_PER_PRODUCT_BYTE: f32 = 0.003;
/// Between the host and the GPU.
const NANOS_PER_TRANSFERRED_BYTE: f32 = 0.1;
const CACHE_LINE: usize = 64;
/// An entry of an index table may lead anywhere, and takes as long as this many bytes in a row.
const BYTES_PER_CACHE_MISS: usize = 50;
/// A slow core, whose data is in no cache, takes this many times as long.
const SLOW_CORE: f32 = 10.0;
/// More threads than this move memory no faster.
const MOST_MOVERS: usize = 8;

/// Nanoseconds on a typical host.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Time(pub f32);

impl Time {
    /// Planning and starting a loop.
    pub const LAUNCH: Time = Time(5e3);
    /// A launch on the GPU, and the wait for its result.
    pub const ROUND_TRIP: Time = Time(13e3);
    pub const COMPILE: Time = Time(80e6);
    pub const START_CUDA: Time = Time(360e6);
    /// The longest that an interrupt should wait.
    const PATIENCE: Time = Time(0.7e9);

    pub fn moving(bytes: usize) -> Time {
        Time(bytes as f32 * NANOS_PER_BYTE)
    }

    pub fn transferring(bytes: usize) -> Time {
        Time(bytes as f32 * NANOS_PER_TRANSFERRED_BYTE)
    }

    /// `cost` is per element, in the op table's units.
    pub fn computing(elements: usize, cost: u32) -> Time {
        Time(elements as f32 * NANOS_PER_COST * cost as f32)
    }

    /// Of this many multiply-adds in a matrix product.
    pub fn multiplying(steps: f32, dtype: DType) -> Time {
        Time(steps * NANOS_PER_PRODUCT_BYTE * dtype.size() as f32)
    }
}

impl Add for Time {
    type Output = Time;

    fn add(self, other: Time) -> Time {
        Time(self.0 + other.0)
    }
}

impl Mul<f32> for Time {
    type Output = Time;

    fn mul(self, factor: f32) -> Time {
        Time(self.0 * factor)
    }
}

impl std::iter::Sum for Time {
    fn sum<I: Iterator<Item = Time>>(times: I) -> Time {
        times.fold(Time::default(), Add::add)
    }
}

/// Whether the host may take longer over loops, copies or swaps than an interrupt should wait.
pub fn outlasts_patience(plans: &[Plan], threads: usize) -> bool {
    on_slow_cores(plans, threads) >= Time::PATIENCE
}

/// Whether copying this many bytes takes no longer than the plans do.
pub fn outlasts_copy(plans: &[Plan], bytes: usize, threads: usize) -> bool {
    on_slow_cores(plans, threads) >= Time::moving(bytes) * (SLOW_CORE / threads.min(MOST_MOVERS) as f32)
}

fn on_slow_cores(plans: &[Plan], threads: usize) -> Time {
    let shared = 1.0 / threads.min(MOST_MOVERS) as f32;
    let of_plan = |plan: &Plan| match plan {
        Plan::Loop(plan) => {
            let cost = |step: &Step| match step.kind {
                StepKind::Apply(op, [operand, _]) => {
                    let dtype = plan.program.dtype(operand);
                    op.cost(dtype) as usize * dtype.size()
                }
                _ => step.dtype.size(),
            };
            // Values in a tile are in cache on any core.
            let computing =
                Time::moving(plan.program.steps.iter().map(cost).sum()) * (1.0 / SLOW_CORE / threads as f32);
            let moving: Time = plan.inputs.iter().chain(&plan.outputs).map(stepping).sum();
            (computing + moving * shared) * count(&plan.shape)
        }
        Plan::Copy(plan) => {
            (walking(&plan.shape, &plan.from) + walking(&plan.shape, &plan.to))
                * if plan.repeats { 1.0 } else { shared }
        }
        Plan::Swap(plan) => plan.sides.iter().map(|(shape, side)| walking(shape, side) * (2.0 * shared)).sum(),
        _ => Time::default(),
    };
    plans.iter().map(of_plan).sum::<Time>() * SLOW_CORE
}

fn count(shape: &[usize]) -> f32 {
    shape.iter().product::<usize>() as f32
}

/// Of reaching an operand's next element.
fn stepping(operand: &Strided) -> Time {
    Time::moving(operand.strides.last().map_or(0, |stride| stride.unsigned_abs().clamp(1, CACHE_LINE)))
}

fn walking(shape: &[usize], place: &Place) -> Time {
    let looked_up =
        place.lookups.iter().filter_map(|lookup| lookup.table.strides.iter().rposition(|&by| by != 0)).max();
    let misses = looked_up.map_or(0.0, |axis| count(&shape[..=axis]));
    stepping(&place.strided) * count(shape) + Time::moving(BYTES_PER_CACHE_MISS) * misses
}
