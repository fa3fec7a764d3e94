//! Factorisations and solves, through cuSOLVER and cuBLAS. A batch of small matrices is one call where there is one.

mod elimination;
mod library;
mod orthogonal;
pub mod small_lu;

use std::ffi::c_int;

use gpuarr_core::plan::linalg::{Linalg, Routine};
use gpuarr_core::{Backend, Buffer, DType, Error, Result, blocking};
use smallvec::SmallVec;

use crate::fixed::address;
use crate::runtime::Gpu;
use library::Solver;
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

/// A plan with its operands found, and its sizes as the libraries take them.
struct Job<'a> {
    gpu: &'static Gpu,
    solver: Solver,
    plan: &'a Linalg,
    batch: c_int,
    m: c_int,
    n: c_int,
    inputs: SmallVec<[Stack; 3]>,
    outputs: SmallVec<[Stack; 4]>,
}

pub fn run(gpu: &'static Gpu, plan: &Linalg, buffers: &[&Buffer]) -> Result<()> {
    let (taken, given) = (plan.input_parts(), plan.output_parts());
    let largest = taken.iter().chain(&given).map(|part| part.size()).max().unwrap_or(0);
    if c_int::try_from(if plan.is_batched() { largest * plan.batch } else { largest.max(plan.batch) }).is_err() {
        return Err(Error::TooLarge { shape: vec![plan.batch, plan.m, plan.n] });
    }
    let inputs = plan.inputs.iter().map(|&input| address(buffers, input)).zip(&taken);
    let outputs = buffers[taken.len()..].iter().map(|buffer| buffer.address()).zip(&given);
    let [batch, m, n] = [plan.batch, plan.m, plan.n].map(|len| len as c_int);
    let inputs = inputs.map(|(address, part)| Stack { address, pitch: part.bytes() }).collect();
    let outputs = outputs.map(|(address, part)| Stack { address, pitch: part.bytes() }).collect();
    let job = Job { gpu, solver: Solver::of(gpu)?, plan, batch, m, n, inputs, outputs };
    match plan.routine {
        Routine::Lu => job.lu(),
        Routine::LuSolve(form) => job.lu_solve(form),
        Routine::Cholesky => job.cholesky(),
        Routine::Triangular { lower, form } => job.substitute(if lower { LOWER } else { UPPER }, form),
        Routine::Qr(vectors) => job.qr(vectors),
        Routine::Svd(vectors) if plan.is_batched() => job.small_svds(vectors),
        Routine::Svd(vectors) => job.svd(vectors),
        Routine::Eigh { vectors } => job.eigh(vectors),
        Routine::Eig { left: false, right } => job.eig(right),
        Routine::Eig { .. } => Err(Error::Internal("cuSOLVER computes no left eigenvectors".into())),
    }
}

impl Job<'_> {
    /// The name of a routine for the plan's dtype, such as `cusolverDnDgetrf`.
    fn name(&self, prefix: &str, routine: &str) -> String {
        let letter = match self.plan.dtype {
            DType::SFloat => 'S',
            DType::DFloat => 'D',
            DType::SComplex => 'C',
            _ => 'Z',
        };
        format!("{prefix}{letter}{routine}")
    }

    /// The names of a routine of cuSOLVER, and of the one that sizes its workspace.
    fn names(&self, real: &str, complex: &str) -> (String, String) {
        let name = self.name("cusolverDn", if self.plan.dtype.is_complex() { complex } else { real });
        (format!("{name}_bufferSize"), name)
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
