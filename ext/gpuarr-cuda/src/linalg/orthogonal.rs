//! QR, singular values and eigenvalues.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_schar};

use gpuarr_core::plan::linalg::Vectors;
use gpuarr_core::{DType, Result};

use super::library::{call, data_type, either, mode};
use super::{Job, LOWER};
use crate::fixed::{THREADS, Variant, specialize};
use crate::runtime::{Arguments, Grid};

const NULL: usize = 0;

#[derive(Hash)]
pub struct SingularVectors(pub DType);

impl Variant for SingularVectors {
    fn names(&self) -> &'static [&'static CStr] {
        &[c"place_singular_vectors"]
    }

    fn source(&self) -> String {
        specialize("linalg/singular_vectors", &[("T", self.0)], &[])
    }
}

#[rustfmt::skip]
impl Job<'_> {
    pub fn qr(&self, vectors: Vectors) -> Result<()> {
        let &Job { solver, m, n, .. } = self;
        self.clear(&self.outputs[1..])?;
        let (a, tau, q) = (self.in_place(self.inputs[0], self.outputs[0])?, self.outputs[1], self.outputs[2]);
        let (count, columns) = (m.min(n), vectors.columns(self.plan.m, self.plan.n) as c_int);
        let status = self.workspace(1)?;
        // SAFETY: the arguments are those of cusolverDn.h, and every operand has the size of its part of the plan.
        unsafe {
            let (name, (work, len)) = (self.name("cusolverDn", "geqrf"), self.work(0)?);
            self.each(|i| call!(solver, name,
                solver.handle, m, n, a.at(i), m, tau.at(i), work.address(), len, status.address()))?;
            if columns == 0 {
                return Ok(());
            }
            let (name, (work, len)) = (either(self.plan.dtype, "orgqr", "ungqr"), self.work(1)?);
            self.each(|i| {
                self.gpu.driver.copy(a.at(i), q.at(i), a.pitch.min(q.pitch))?;
                call!(solver, name,
                    solver.handle, m, columns, count, q.at(i), m, tau.at(i), work.address(), len, status.address())
            })
        }
    }

    pub fn svd(&self, vectors: Vectors) -> Result<()> {
        let &Job { solver, m, n, .. } = self;
        let (_copy, a) = self.expendable(self.inputs[0])?;
        let [values, u, vh, status] = [0, 1, 2, 3].map(|i| self.outputs[i]);
        self.clear(&[values, u, vh])?;
        let job = match vectors {
            Vectors::None => b'N',
            Vectors::Thin => b'S',
            Vectors::Full => b'A',
        } as c_schar;
        let (name, (work, len), unconverged) = (self.name("cusolverDn", "gesvd"), self.work(0)?, self.workspace(n)?);
        // SAFETY: as in `qr`. U and the adjoint of V are not referenced when they are not asked for.
        unsafe {
            self.each(|i| call!(solver, name,
                solver.handle, job, job, m, n, a.at(i), m, values.at(i), u.at(i), m, vh.at(i), n, work.address(), len,
                unconverged.address(), status.at(i)))
        }
    }

    /// Jacobi's method always writes the whole of U, and V rather than its adjoint.
    pub fn small_svds(&self, vectors: Vectors) -> Result<()> {
        let &Job { solver, batch, m, n, .. } = self;
        let (_copy, a) = self.expendable(self.inputs[0])?;
        let [values, u, vh, status] = [0, 1, 2, 3].map(|i| self.outputs[i]);
        let square = |side: usize| self.gpu.scratch(self.plan.batch * side * side * self.plan.dtype.size());
        let (left, right, job) = (square(self.plan.m)?, square(self.plan.n)?, mode(vectors != Vectors::None));
        let (name, (work, len)) = (self.name("cusolverDn", "gesvdjBatched"), self.work(0)?);
        // SAFETY: as in `qr`, and neither side is longer than 32.
        unsafe {
            call!(solver, name,
                solver.handle, job, m, n, a.address, m, values.address, left.address(), m, right.address(), n,
                work.address(), len, status.address, solver.gesvdj, batch)?;
        }
        if vectors == Vectors::None {
            return Ok(());
        }
        let (m, n, kept) = (self.plan.m, self.plan.n, u.pitch / self.plan.dtype.size());
        let (count, mut arguments) = (self.plan.batch * kept, Arguments::new());
        arguments.push([left.address(), right.address(), u.address, vh.address, m, n, kept, count]);
        let module = SingularVectors(self.plan.dtype).load(self.gpu)?;
        module.kernel(0).launch(Grid::linear(count.div_ceil(THREADS), THREADS), &arguments)
    }

    pub fn eigh(&self, vectors: bool) -> Result<()> {
        let &Job { solver, batch, n, .. } = self;
        let (values, status, job) = (self.outputs[0], self.outputs[2], mode(vectors));
        let (_copy, a) = match vectors {
            true => (None, self.in_place(self.inputs[0], self.outputs[1])?),
            false => self.expendable(self.inputs[0]).map(|(copy, a)| (Some(copy), a))?,
        };
        let (dtype, (work, len)) = (self.plan.dtype, self.work(0)?);
        // SAFETY: as in `qr`.
        unsafe {
            if self.plan.is_batched() {
                let name = either(dtype, "syevjBatched", "heevjBatched");
                return call!(solver, name,
                    solver.handle, job, LOWER, n, a.address, n, values.address, work.address(), len, status.address,
                    solver.syevj, batch);
            }
            let name = either(dtype, "syevd", "heevd");
            self.each(|i| call!(solver, name,
                solver.handle, job, LOWER, n, a.at(i), n, values.at(i), work.address(), len, status.at(i)))
        }
    }

    pub fn eig(&self, vectors: bool) -> Result<()> {
        let (solver, n, (_copy, a)) = (self.solver, i64::from(self.n), self.expendable(self.inputs[0])?);
        let (values, right, status) = (self.outputs[0], self.outputs[2], self.outputs[3]);
        self.clear(&[values, right])?;
        let (own, complex) = (data_type(self.plan.dtype), data_type(self.plan.dtype.complex()));
        let (no, job, [on_gpu, on_host]) = (mode(false), mode(vectors), self.room);
        // SAFETY: as in `qr`, and the host's workspace outlives the work that uses it.
        unsafe {
            let (work, mut host) = (self.cleared(on_gpu)?, vec![0u128; on_host / 16 + 1]);
            let outcome = self.each(|i| call!(solver, "cusolverDnXgeev",
                solver.handle, solver.generic, no, job, n, own, a.at(i), n, complex, values.at(i), own, NULL, n,
                own, right.at(i), n, own, work.address(), on_gpu, host.as_mut_ptr() as usize, on_host, status.at(i)));
            gpuarr_core::blocking::shielded(|| self.gpu.driver.synchronize()).and(outcome)
        }
    }
}
