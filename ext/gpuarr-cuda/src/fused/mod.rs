//! Fused maps and reductions: a plan is sorted into a class, whose kernel is its program inside one of four skeletons.

mod class;
mod expression;
mod geometry;
mod nest;
mod order;
mod source;
mod strategy;

use gpuarr_core::plan::{Copy, Custom, Loop, MAX_LOOP_RANK};
use gpuarr_core::{Buffer, Builder, DType, Result, Scalar, StepKind};

use crate::custom::with_own_lines;
use crate::runtime::{Arguments, Gpu, Module};
use class::Class;
use nest::{Nest, Role};
use strategy::Skeleton;

pub use order::reduction_order;
pub use strategy::LONGEST_ROW;

/// The most that a `Partial` in `kernels/reducers.cuh` takes.
const PARTIAL_BYTES: usize = 32;
/// A guess at how much of the user's text, with what is written around it, costs as much to compile as an addition.
const TEXT_PER_COST: usize = 32;

pub fn source(plan: &Loop) -> String {
    let nest = Nest::new(plan);
    source::generate(&plan.program, &nest.operands, &Class::of(&nest))
}

pub fn run(gpu: &'static Gpu, plan: &Loop, buffers: &[&Buffer]) -> Result<()> {
    let nest = Nest::new(plan);
    let class = Class::of(&nest);
    let module =
        gpu.module((&plan.program, &class), &[c"run"], || source::generate(&plan.program, &nest.operands, &class))?;
    launch(gpu, &module, plan, &nest, &class, buffers)
}

/// A copy as a map, if that transposes narrow units in packs. The staging kernel takes them one by one.
pub fn packed_transposition(copy: &Copy) -> Option<Loop> {
    let Copy { unit, shape, from, to, repeats } = copy;
    let is_strided = !repeats && from.lookups.is_empty() && to.lookups.is_empty() && shape.len() <= MAX_LOOP_RANK;
    if *unit > strategy::WIDEST_PACKED_ELEMENT || !is_strided || shape.iter().product::<usize>() < strategy::LARGE_SIZE
    {
        return None;
    }
    let builder = Builder::new();
    let stores = vec![builder.load(0, if *unit == 1 { DType::UInt8 } else { DType::UInt16 }).value()];
    let [inputs, outputs] = [from, to].map(|place| vec![place.strided.clone()]);
    let plan =
        Loop { program: builder.finish(stores), shape: shape.clone(), reduced: 0, inputs, outputs, scalars: vec![] };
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

pub fn run_custom(gpu: &'static Gpu, plan: &Custom, buffers: &[&Buffer]) -> Result<()> {
    let (nest, class) = classify_custom(plan);
    let module = gpu.module((&plan.nest.program, &class, &plan.code), &[c"run"], || custom_source(plan));
    let module = module.map_err(|error| with_own_lines(error, &plan.code.text))?;
    let mut addressed = plan.nest.clone();
    for &(scalar, array) in &plan.addresses {
        addressed.scalars[scalar] = Scalar::of(DType::Int64, buffers[array.slot].address() + array.offset);
    }
    launch(gpu, &module, &addressed, &nest, &class, buffers)
}

fn launch(
    gpu: &'static Gpu,
    module: &Module,
    plan: &Loop,
    nest: &Nest,
    class: &Class,
    buffers: &[&Buffer],
) -> Result<()> {
    let mut arguments = Arguments::new();
    push_arguments(&mut arguments, plan, nest, class, buffers);
    let multiprocessors = gpu.driver.multiprocessors;
    match class.skeleton {
        Skeleton::Map => module.kernel(0).launch(geometry::map(nest, class)?, &arguments),
        Skeleton::Tiled { cross, side } => {
            let (grid, squares) = geometry::tiled(nest, class, cross.into(), side.into())?;
            class.indexing.push_shape(&mut arguments, squares);
            module.kernel(0).launch(grid, &arguments)
        }
        Skeleton::Stream { blocks } => {
            let grid = geometry::stream(nest, class, multiprocessors, blocks.into())?;
            let tallies = geometry::shared_tallies(class, grid) * nest.reductions;
            let scratch = (tallies > 0).then(|| gpu.scratch(tallies * PARTIAL_BYTES)).transpose()?;
            module
                .kernel(0)
                .launch(grid, arguments.push(scratch.as_ref().map_or(0, Buffer::address)).push(gpu.counters()))
        }
        Skeleton::Resident { .. } => {
            let (grid, starts, turns) = geometry::resident(nest, class, multiprocessors)?;
            class.indexing.push_shape(&mut arguments, starts);
            class.indexing.push(&mut arguments, turns);
            module.kernel(0).launch(grid, &arguments)
        }
    }
}

/// The generated `Arguments` struct.
fn push_arguments(arguments: &mut Arguments, plan: &Loop, nest: &Nest, class: &Class, buffers: &[&Buffer]) {
    let (indexing, (kept, reduced)) = (class.indexing, class.items(nest));
    indexing.push_shape(arguments, class.shape(nest));
    [kept, reduced, nest.shape()[class.axis()]].into_iter().for_each(|value| indexing.push(arguments, value));
    for (position, operand) in nest.operands.iter().enumerate() {
        let mut strides = operand.strides;
        let strides = &mut strides[..nest.rank];
        if operand.role == Role::Offset {
            arguments.push(operand.offset);
            strides.iter().for_each(|&stride| _ = arguments.push(stride));
        } else {
            let width = class.width_of(position);
            strides[class.axis_of(position)] *= width as isize;
            let address = buffers[operand.slot].address().wrapping_add_signed(operand.offset);
            indexing.push_operand(arguments, address, strides, operand.dtype.size() * width);
        }
    }
    for step in &plan.program.steps {
        if let StepKind::Scalar(number) = step.kind {
            arguments.push_bytes(plan.scalars[number as usize].cast(step.dtype).bytes(), step.dtype.size());
        }
    }
    arguments.align(source::ARGUMENTS_ALIGNMENT);
}
