//! A loop's kernel with its grid and its arguments, of which each launch sets only the addresses and the scalars.

use std::sync::Arc;

use gpuarr_core::plan::{Dense, Loop, Slot};
use gpuarr_core::{Buffer, DType, Launch, Result, Scalar, StepKind};

use super::class::Class;
use super::nest::{Nest, Role};
use super::strategy::Skeleton;
use super::{PARTIAL_BYTES, geometry, source};
use crate::runtime::{Arguments, Gpu, Grid, Module};

pub struct PreparedLoop {
    gpu: &'static Gpu,
    module: Arc<Module>,
    grid: Grid,
    arguments: Arguments,
    /// Each with its place in the arguments.
    blanks: Vec<(usize, Blank)>,
}

enum Blank {
    /// The address this many bytes into a buffer.
    Address(Slot, isize),
    /// The last position of a table of this dtype that starts there.
    Last(Slot, isize, DType),
    Scalar(usize, DType),
    /// The address of this many bytes of scratch memory.
    Scratch(usize),
}

impl PreparedLoop {
    /// `addresses` are the scalars that stand for addresses, by their numbers.
    pub fn new(
        gpu: &'static Gpu,
        module: Arc<Module>,
        plan: &Loop,
        nest: &Nest,
        class: &Class,
        addresses: &[(usize, Dense)],
    ) -> Result<PreparedLoop> {
        let (grid, arguments, blanks) = (Grid::linear(1, 1), Arguments::new(), Vec::new());
        let mut prepared = PreparedLoop { gpu, module, grid, arguments, blanks };
        prepared.push_operands(nest, class);
        prepared.push_scalars(plan, addresses);
        prepared.grid = prepared.push_geometry(nest, class)?;
        Ok(prepared)
    }

    /// Notes that the next argument, which has this alignment, is set at each launch.
    fn leave(&mut self, blank: Blank, alignment: usize) -> &mut Arguments {
        self.blanks.push((self.arguments.next_place(alignment), blank));
        &mut self.arguments
    }

    /// The start of the generated `Arguments` struct.
    fn push_operands(&mut self, nest: &Nest, class: &Class) {
        let (indexing, (kept, reduced)) = (class.indexing, class.items(nest));
        indexing.push_shape(&mut self.arguments, class.shape(nest));
        [kept, reduced, nest.shape()[class.axis()]].into_iter().for_each(|len| indexing.push(&mut self.arguments, len));
        for (position, operand) in nest.operands.iter().enumerate() {
            let mut strides = operand.strides;
            let strides = &mut strides[..nest.rank];
            if operand.role == Role::Offset {
                self.arguments.push(operand.offset);
                strides.iter().for_each(|&stride| _ = self.arguments.push(stride));
            } else if operand.role == Role::Table {
                self.leave(Blank::Address(operand.slot, operand.offset), size_of::<usize>()).push(0usize);
                self.leave(Blank::Last(operand.slot, operand.offset, operand.dtype), size_of::<usize>()).push(0usize);
            } else {
                let width = class.width_of(position);
                strides[class.axis_of(position)] *= width as isize;
                let arguments = self.leave(Blank::Address(operand.slot, operand.offset), size_of::<usize>());
                indexing.push_operand(arguments, 0, strides, operand.dtype.size() * width);
            }
        }
    }

    /// The rest of it.
    fn push_scalars(&mut self, plan: &Loop, addresses: &[(usize, Dense)]) {
        for step in &plan.program.steps {
            let StepKind::Scalar(number) = step.kind else { continue };
            let blank = match addresses.iter().find(|(scalar, _)| *scalar == number as usize) {
                Some((_, array)) => Blank::Address(array.slot, array.offset as isize),
                None => Blank::Scalar(number as usize, step.dtype),
            };
            let size = step.dtype.size();
            self.leave(blank, size).push_bytes(&[0; 16][..size], size);
        }
        self.arguments.align(source::ARGUMENTS_ALIGNMENT);
    }

    /// The parameters that follow that struct.
    fn push_geometry(&mut self, nest: &Nest, class: &Class) -> Result<Grid> {
        let multiprocessors = self.gpu.driver.multiprocessors;
        match class.skeleton {
            Skeleton::Map => geometry::map(nest, class),
            Skeleton::Tiled { cross, side } => {
                let (grid, squares) = geometry::tiled(nest, class, cross.into(), side.into())?;
                class.indexing.push_shape(&mut self.arguments, squares);
                Ok(grid)
            }
            Skeleton::Stream { blocks } => {
                let grid = geometry::stream(nest, class, multiprocessors, blocks.into())?;
                let tallies = geometry::shared_tallies(class, grid) * nest.reductions;
                if tallies > 0 {
                    self.leave(Blank::Scratch(tallies * PARTIAL_BYTES), size_of::<usize>());
                }
                self.arguments.push(0usize).push(self.gpu.counters());
                Ok(grid)
            }
            Skeleton::Resident { .. } => {
                let (grid, starts, turns) = geometry::resident(nest, class, multiprocessors)?;
                class.indexing.push_shape(&mut self.arguments, starts);
                class.indexing.push(&mut self.arguments, turns);
                Ok(grid)
            }
        }
    }
}

impl Launch for PreparedLoop {
    fn launch(&self, buffers: &[&Buffer], scalars: &[Scalar]) -> Result<()> {
        let (mut arguments, mut scratch) = (self.arguments.clone(), None);
        for &(place, ref blank) in &self.blanks {
            match *blank {
                Blank::Address(slot, offset) => {
                    arguments.set(place, &buffers[slot].address().wrapping_add_signed(offset).to_ne_bytes());
                }
                Blank::Last(slot, offset, dtype) => {
                    arguments.set(place, &((buffers[slot].len() - offset as usize) / dtype.size() - 1).to_ne_bytes());
                }
                Blank::Scalar(number, dtype) => arguments.set(place, scalars[number].cast(dtype).bytes()),
                Blank::Scratch(len) => {
                    arguments.set(place, &scratch.insert(self.gpu.scratch(len)?).address().to_ne_bytes());
                }
            }
        }
        self.module.kernel(0).launch(self.grid, &arguments)
    }
}
