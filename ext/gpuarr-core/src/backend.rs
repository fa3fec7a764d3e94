//! What a device must provide.

use std::fmt;

use crate::plan::Problem;
use crate::{Buffer, DType, Op, Plan, Program, Reduction, Result, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Device {
    Cpu,
    Cuda,
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Device::Cpu => "cpu",
            Device::Cuda => "cuda",
        })
    }
}

/// A plan that has been prepared.
pub trait Launch {
    /// The buffers belong to the device and pass [`Plan::check`]. The scalars stand in for [`Plan::scalars`].
    fn launch(&self, buffers: &[&Buffer], scalars: &[Scalar]) -> Result<()>;
}

impl<F: Fn(&[&Buffer], &[Scalar]) -> Result<()>> Launch for F {
    fn launch(&self, buffers: &[&Buffer], scalars: &[Scalar]) -> Result<()> {
        self(buffers, scalars)
    }
}

/// A device, which lives as long as the process. Any number of threads may give the host work at once. A GPU takes
/// work from one at a time, not always the same one.
///
/// Work happens in the order it is asked for, possibly after the call returns. Anything that takes long goes through
/// [`blocking::run`](crate::blocking::run).
pub trait Backend: Sync {
    fn device(&self) -> Device;

    /// The hardware's name, for people.
    fn name(&self) -> String;

    /// A pooled buffer with arbitrary contents. `len` may be 0. Fails with `OutOfMemory` only after trimming the pool.
    fn allocate(&'static self, len: usize) -> Result<Buffer>;

    /// A buffer for a few bytes that one plan writes and the host then reads at once.
    fn allocate_result(&'static self, len: usize) -> Result<Buffer> {
        self.allocate(len)
    }

    /// Copies host bytes into a buffer. `bytes` may be reused as soon as this returns.
    fn upload(&'static self, bytes: &[u8], to: &Buffer, offset: usize) -> Result<()>;

    /// Waits for earlier work, then copies bytes out of a buffer.
    fn download(&'static self, from: &Buffer, offset: usize, bytes: &mut [u8]) -> Result<()>;

    /// Does all the work on a plan that depends on no buffer and no scalar's value. On a GPU that may be a compile.
    fn prepare(&'static self, plan: &Plan) -> Result<Box<dyn Launch>>;

    /// Prepares a plan, and launches it once with its own scalars.
    fn run(&'static self, plan: &Plan, buffers: &[&Buffer]) -> Result<()> {
        self.prepare(plan)?.launch(buffers, plan.scalars())
    }

    /// Whether a plan can run here. `Unavailable` says why not: a library or a routine is absent, or the plan is too
    /// large for it. The plan's operands are not looked at.
    ///
    /// The first question that concerns a library loads it. Later ones are cheap, and never wait for the device.
    fn supports(&'static self, _plan: &Plan) -> Result<()> {
        Ok(())
    }

    /// Waits until all work is done.
    fn synchronize(&'static self) -> Result<()>;

    /// The longest row over which a [`Loop`](crate::plan::Loop) may make several passes.
    fn longest_row(&self) -> usize;

    /// How many times faster arithmetic is in single precision than in double: 2 on a CPU or a data centre's GPU, and
    /// 32 or 64 on a consumer's. Moving doubles is no slower for it.
    fn single_to_double_ratio(&self) -> u32 {
        2
    }

    /// The bytes of all live buffers. Cheap.
    fn bytes_in_use(&self) -> usize;

    /// The most that live and pooled buffers can hold together. On a GPU that depends on other processes too.
    fn capacity(&self) -> usize;

    /// Lowers [`capacity`](Backend::capacity) to at most `bytes`.
    fn limit(&self, bytes: usize);

    /// Gives pooled memory back to the system.
    fn trim(&'static self) -> Result<()>;

    /// How many distinct plans have been prepared, from source or from a cache on disk.
    fn compiles(&self) -> u64;
}

/// Host work on at most this many elements needs no plan. A reduction of so few adds up each row as if it were
/// contiguous, whatever its [`Order`](crate::plan::Order).
pub const SMALL: usize = 1024;

/// An operand of a [`HostBackend`] shortcut.
#[derive(Clone, Copy, Debug)]
pub enum Flat<'a> {
    /// Contiguous, aligned elements from this byte offset on.
    Elements(&'a Buffer, usize),
    Scalar(Scalar),
}

/// A program for small loops, from [`HostBackend::prepare_flat`].
pub trait FlatProgram {
    /// Goes through `rows` rows of `len` elements, and writes the result of each element, or of each row, to `to`.
    /// Input and scalar number `k` are both `operands[k]`, the scalar after those is `len` as an `Int64`, and an `Offset`
    /// counts the elements. It declines a reduction that a plan would not run as one tile.
    fn run(&self, rows: usize, len: usize, operands: &[Flat], to: &mut [u8]) -> bool;
}

/// The host, with shortcuts for arrays so small that making a plan would cost more than the work.
///
/// Each checks its own bounds, runs on the calling thread, and declines a dtype for which it has no loop.
/// Results equal a plan's, bit for bit.
pub trait HostBackend: Backend {
    /// Applies an op to `len` elements of `dtype`, writing from the start of `to`, which no operand reads.
    fn apply_flat(&self, op: Op, dtype: DType, len: usize, operands: &[Flat], to: &Buffer) -> bool;

    /// Casts `len` elements, as [`StepKind::Cast`](crate::StepKind::Cast) does.
    fn cast_flat(&self, from: DType, dtype: DType, len: usize, operand: Flat, to: &Buffer) -> bool;

    /// Reduces `len` elements, at least one. Sums and products of integers are widened to 64 bits.
    fn reduce_flat(&self, reduction: Reduction, dtype: DType, len: usize, operand: Flat) -> Option<Scalar>;

    /// Prepares a program that has one store, for loops over contiguous operands.
    fn prepare_flat(&self, program: &Program) -> Result<Box<dyn FlatProgram>>;

    /// The sum of `len` products, in `dtype`.
    fn dot_flat(&self, dtype: DType, len: usize, left: Flat, right: Flat) -> Option<Scalar>;

    /// Answers a well-shaped problem, on as many threads as it is worth. Inputs come with their offsets in bytes. It
    /// declines if an element is not finite, or if a matrix has no answer.
    fn answer(&self, problem: &Problem, inputs: &[(&Buffer, usize)], outputs: &[&Buffer]) -> Result<bool>;

    /// How many threads may work at once.
    fn threads(&self) -> usize;

    /// Called in the child of a `fork`, where the parent's worker threads do not exist.
    fn after_fork(&self);
}
