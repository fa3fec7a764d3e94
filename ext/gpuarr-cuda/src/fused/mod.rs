//! Fused maps and reductions: a plan is sorted into a class, whose kernel is its program inside one of four skeletons.

mod class;
mod expression;
mod geometry;
mod grouping;
mod nest;
mod order;
mod prepared;
mod source;
mod strategy;

use gpuarr_core::plan::{Copy, Custom, Loop, MAX_LOOP_RANK};
use gpuarr_core::{Builder, DType, Result};

use crate::custom::with_own_lines;
use crate::runtime::Gpu;
use class::Class;
use nest::Nest;
use prepared::PreparedLoop;
use strategy::Skeleton;

pub use grouping::LONGEST_ROW;
pub use order::reduction_order;

/// The most that a `Partial` in `kernels/reducers.cuh` takes.
const PARTIAL_BYTES: usize = 32;
/// A guess at how much of the user's text, with what is written around it, costs as much to compile as an addition.
const TEXT_PER_COST: usize = 32;

pub fn source(plan: &Loop) -> String {
    let nest = Nest::new(plan);
    source::generate(&plan.program, &nest.operands, &Class::of(&nest))
}

pub fn prepare(gpu: &'static Gpu, plan: &Loop) -> Result<PreparedLoop> {
    let nest = Nest::new(plan);
    let class = Class::of(&nest);
    let module =
        gpu.module((&plan.program, &class), &[c"run"], || source::generate(&plan.program, &nest.operands, &class))?;
    PreparedLoop::new(gpu, module, plan, &nest, &class, &[])
}

/// A copy as a map, if that transposes narrow units in packs. The staging kernel takes them one by one.
pub fn packed_transposition(copy: &Copy) -> Option<Loop> {
    let Copy { unit, shape, from, to, repeats } = copy;
    let is_strided = !repeats && from.lookups.is_empty() && to.lookups.is_empty() && shape.len() <= MAX_LOOP_RANK;
    if *unit > strategy::WIDEST_PACKED_ELEMENT || !is_strided || shape.iter().product::<usize>() < grouping::LARGE_SIZE
    {
        return None;
    }
    let builder = Builder::new();
    let stores = vec![builder.load(0, if *unit == 1 { DType::UInt8 } else { DType::UInt16 }).value()];
    let [inputs, outputs] = [from, to].map(|place| vec![place.strided.clone()]);
    let plan = Loop {
        program: builder.finish(stores),
        shape: shape.clone(),
        reduced: 0,
        order: None,
        inputs,
        outputs,
        scalars: vec![],
    };
    matches!(Class::of(&Nest::new(&plan)), Class { skeleton: Skeleton::Tiled { .. }, width: 2.., .. }).then_some(plan)
}

fn classify_custom(plan: &Custom) -> (Nest, Class) {
    let mut nest = Nest::new(&plan.nest);
    nest.cost += plan.code.text.len().div_ceil(TEXT_PER_COST);
    let class = Class::of(&nest);
    (nest, class)
}

pub fn custom_source(plan: &Custom) -> String {
    let (nest, class) = classify_custom(plan);
    source::custom::generate(&plan.nest.program, &plan.code, &nest.operands, &class)
}

pub fn prepare_custom(gpu: &'static Gpu, plan: &Custom) -> Result<PreparedLoop> {
    let (nest, class) = classify_custom(plan);
    let module = gpu.module((&plan.nest.program, &class, &plan.code), &[c"run"], || custom_source(plan));
    let module = module.map_err(|error| with_own_lines(error, &plan.code.text))?;
    PreparedLoop::new(gpu, module, &plan.nest, &nest, &class, &plan.addresses)
}
