//! Factorisations and solves, through cuSOLVER and cuBLAS. A batch of small matrices is one call where there is one.

mod elimination;
mod library;
mod limits;
mod orthogonal;
pub mod small_lu;

use std::ffi::c_int;

use gpuarr_core::plan::linalg::{Linalg, Part, Routine};
use gpuarr_core::{Backend, Buffer, Error, Result, blocking};
use smallvec::SmallVec;

use crate::fixed::address;
use crate::runtime::Gpu;
use library::{Solver, letter};
pub use limits::supports;
pub(super) use orthogonal::SingularVectors;

/// The values of `cublasFillMode_t`.
const LOWER: c_int = 0;
const UPPER: c_int = 1;

/// Where an operand's part for each matrix of the batch is.
#[derive(Clone, Copy)]
struct Stack {
    address: usize,
    pitch: usize,
}

impl Stack {
    fn at(self, number: usize) -> usize {
        self.address + number * self.pitch
    }
}

/// One call's share of a plan, with its operands found, and its sizes as the libraries take them.
struct Job<'a> {
    gpu: &'static Gpu,
    solver: &'static Solver,
    plan: &'a Linalg,
    batch: c_int,
    m: c_int,
    n: c_int,
    /// What [`limits::workspaces`] gives.
    room: [usize; 2],
    inputs: SmallVec<[Stack; 3]>,
    outputs: SmallVec<[Stack; 4]>,
}

pub fn run(gpu: &'static Gpu, whole: &Linalg, buffers: &[&Buffer]) -> Result<()> {
    supports(gpu, whole)?;
    let (solver, taken, given) = (Solver::of(gpu)?, whole.input_parts(), whole.output_parts());
    limits::shares(whole).try_for_each(|share| {
        if share.start > 0 && blocking::interrupted() {
            return Err(Error::Interrupted);
        }
        let plan = &Linalg { batch: share.len(), ..whole.clone() };
        let stack = |(address, part): (usize, &Part)| Stack {
            address: address + share.start * part.bytes(),
            pitch: part.bytes(),
        };
        let inputs = plan.inputs.iter().map(|&input| address(buffers, input)).zip(&taken).map(stack).collect();
        let outputs = buffers[taken.len()..].iter().map(|buffer| buffer.address()).zip(&given).map(stack).collect();
        let [batch, m, n] = [plan.batch, plan.m, plan.n].map(|len| len as c_int);
        Job { gpu, solver, plan, batch, m, n, room: limits::workspaces(gpu, solver, plan)?, inputs, outputs }.run()
    })
}

impl Job<'_> {
    fn run(&self) -> Result<()> {
        match self.plan.routine {
            Routine::Lu => self.lu(),
            Routine::LuSolve(form) => self.lu_solve(form),
            Routine::Cholesky => self.cholesky(),
            Routine::Triangular { lower, form } => self.substitute(if lower { LOWER } else { UPPER }, form),
            Routine::Qr(vectors) => self.qr(vectors),
            Routine::Svd(vectors) if self.plan.is_batched() => self.small_svds(vectors),
            Routine::Svd(vectors) => self.svd(vectors),
            Routine::Eigh { vectors } => self.eigh(vectors),
            Routine::Eig { right, .. } => self.eig(right),
        }
    }

    /// The name of a routine for the plan's dtype, such as `cusolverDnDgetrf`.
    fn name(&self, prefix: &str, routine: &str) -> String {
        format!("{prefix}{}{routine}", letter(self.plan.dtype))
    }

    /// The workspace of the routine's first or second step, and its length.
    fn work(&self, step: usize) -> Result<(Buffer, c_int)> {
        let len = self.room[step] as c_int;
        Ok((self.workspace(len)?, len))
    }

    fn workspace(&self, elements: c_int) -> Result<Buffer> {
        self.cleared(elements as usize * self.plan.dtype.size())
    }

    /// cuSOLVER reads parts of a workspace before it writes them.
    fn cleared(&self, bytes: usize) -> Result<Buffer> {
        let buffer = self.gpu.scratch(bytes.max(self.plan.dtype.size()))?;
        self.gpu.driver.fill(buffer.address(), 0, buffer.len()).map(|()| buffer)
    }

    /// Some routines do the same with their results.
    fn clear(&self, results: &[Stack]) -> Result<()> {
        let mut wanted = results.iter().filter(|stack| stack.pitch > 0);
        wanted.try_for_each(|stack| self.gpu.driver.fill(stack.address, 0, stack.pitch * self.plan.batch))
    }

    /// Copies an input to the output that a routine works on in place.
    fn in_place(&self, from: Stack, to: Stack) -> Result<Stack> {
        self.gpu.driver.copy(from.address, to.address, from.pitch * self.plan.batch).map(|()| to)
    }

    /// A copy of an input, for a routine to destroy.
    fn expendable(&self, from: Stack) -> Result<(Buffer, Stack)> {
        let buffer = self.gpu.scratch(from.pitch * self.plan.batch)?;
        let copy = self.in_place(from, Stack { address: buffer.address(), ..from })?;
        Ok((buffer, copy))
    }

    /// The address of each matrix, which is how the batched routines take them.
    fn pointers(&self, stack: Stack) -> Result<Buffer> {
        let addresses: Vec<usize> = (0..self.plan.batch).map(|number| stack.at(number)).collect();
        let buffer = self.gpu.scratch(size_of_val(&addresses[..]))?;
        self.gpu.upload(bytemuck::cast_slice(&addresses), &buffer, 0).map(|()| buffer)
    }

    fn each(&self, mut work: impl FnMut(usize) -> Result<()>) -> Result<()> {
        (0..self.plan.batch).try_for_each(|number| match number > 0 && blocking::interrupted() {
            true => Err(Error::Interrupted),
            false => work(number),
        })
    }
}
