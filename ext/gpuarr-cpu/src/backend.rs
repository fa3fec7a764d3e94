//! The host as a device.

use gpuarr_core::backend::Flat;
use gpuarr_core::plan::Problem;
use gpuarr_core::{Backend, Buffer, DType, Device, HostBackend, Op, Plan, Reduction, Result, Scalar};

use crate::simd::Isa;
use crate::{flat, loops, memory, moves, ordered, threads};

pub struct Host;

impl Backend for Host {
    fn device(&self) -> Device {
        Device::Cpu
    }

    fn name(&self) -> String {
        format!("{} ({}, {} threads)", std::env::consts::ARCH, Isa::best().name(), threads::count())
    }

    fn allocate(&'static self, len: usize) -> Result<Buffer> {
        memory::allocate(len)
    }

    fn upload(&'static self, bytes: &[u8], to: &Buffer, offset: usize) -> Result<()> {
        to.with_bytes_mut(offset, bytes.len(), |to| moves::copy_slice(bytes, to))
    }

    fn download(&'static self, from: &Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        from.with_bytes(offset, bytes.len(), |from| moves::copy_slice(from, bytes))
    }

    fn run(&'static self, plan: &Plan, buffers: &[&Buffer]) -> Result<()> {
        match plan {
            Plan::Loop(plan) => loops::run(plan, buffers),
            Plan::Copy(plan) => moves::copy(plan, buffers),
            Plan::Swap(plan) => moves::swap(plan, buffers),
            _ => ordered::run(plan, buffers),
        }
    }

    fn synchronize(&'static self) -> Result<()> {
        Ok(())
    }

    fn longest_row(&self) -> usize {
        loops::LONGEST_ROW
    }

    fn bytes_in_use(&self) -> usize {
        memory::heap().in_use()
    }

    fn capacity(&self) -> usize {
        memory::heap().capacity()
    }

    fn limit(&self, bytes: usize) {
        memory::heap().limit(bytes);
    }

    fn trim(&'static self) -> Result<()> {
        memory::heap().trim();
        Ok(())
    }

    fn compiles(&self) -> u64 {
        loops::compiles()
    }
}

impl HostBackend for Host {
    fn apply_flat(&self, op: Op, dtype: DType, len: usize, operands: &[Flat], to: &Buffer) -> bool {
        flat::apply(op, dtype, len, operands, to).is_some()
    }

    fn cast_flat(&self, from: DType, dtype: DType, len: usize, operand: Flat, to: &Buffer) -> bool {
        flat::cast(from, dtype, len, operand, to).is_some()
    }

    fn reduce_flat(&self, reduction: Reduction, dtype: DType, len: usize, operand: Flat) -> Option<Scalar> {
        flat::reduce(reduction, dtype, len, operand)
    }

    fn dot_flat(&self, dtype: DType, len: usize, left: Flat, right: Flat) -> Option<Scalar> {
        flat::dot(dtype, len, left, right)
    }

    fn answer(&self, problem: &Problem, inputs: &[(&Buffer, usize)], outputs: &[&Buffer]) -> Result<bool> {
        ordered::linalg::answer(problem, inputs, outputs)
    }

    fn threads(&self) -> usize {
        threads::count()
    }

    fn after_fork(&self) {
        threads::after_fork();
    }
}
