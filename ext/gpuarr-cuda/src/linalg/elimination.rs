//! LU, Cholesky and substitution.
#![allow(unsafe_code)]

use std::ffi::c_int;

use gpuarr_core::Result;
use gpuarr_core::plan::linalg::Form;

use super::library::call;
use super::{Job, LOWER};
use crate::blas::cublas::Factor;

/// `CUBLAS_SIDE_LEFT` and `CUBLAS_DIAG_NON_UNIT`.
const LEFT: c_int = 0;
const NON_UNIT: c_int = 0;

/// As a `cublasOperation_t`.
fn operation(form: Form) -> c_int {
    match form {
        Form::Plain => 0,
        Form::Transposed => 1,
        Form::Adjoint => 2,
    }
}

#[rustfmt::skip]
impl Job<'_> {
    pub fn lu(&self) -> Result<()> {
        let &Job { solver, batch, m, n, .. } = self;
        let (a, pivots, status) = (self.in_place(self.inputs[0], self.outputs[0])?, self.outputs[1], self.outputs[2]);
        // SAFETY: the arguments are those of the headers, and every operand has the size of its part of the plan.
        unsafe {
            if self.plan.is_batched() {
                let matrices = self.pointers(a)?;
                return call!(solver, self.name("cublas", "getrfBatched"),
                    solver.blas, n, matrices.address(), m, pivots.address, status.address, batch);
            }
            let (name, (work, _)) = (self.name("cusolverDn", "getrf"), self.work(0)?);
            self.each(|i| call!(solver, name,
                solver.handle, m, n, a.at(i), m, work.address(), pivots.at(i), status.at(i)))
        }
    }

    pub fn lu_solve(&self, form: Form) -> Result<()> {
        let &Job { solver, batch, m, n, .. } = self;
        let (a, pivots, form) = (self.inputs[0], self.inputs[2], operation(form));
        let b = self.in_place(self.inputs[1], self.outputs[0])?;
        // SAFETY: as in `lu`, and the engine has checked the pivots.
        unsafe {
            if self.plan.is_batched() {
                let (matrices, sides, mut status): (_, _, c_int) = (self.pointers(a)?, self.pointers(b)?, 0);
                return call!(solver, self.name("cublas", "getrsBatched"),
                    solver.blas, form, m, n, matrices.address(), m, pivots.address, sides.address(), m, &mut status,
                    batch);
            }
            let (name, status) = (self.name("cusolverDn", "getrs"), self.workspace(1)?);
            self.each(|i| call!(solver, name,
                solver.handle, form, m, n, a.at(i), m, pivots.at(i), b.at(i), m, status.address()))
        }
    }

    pub fn cholesky(&self) -> Result<()> {
        let &Job { solver, batch, n, .. } = self;
        let (a, status) = (self.in_place(self.inputs[0], self.outputs[0])?, self.outputs[1]);
        // SAFETY: as in `lu`.
        unsafe {
            if self.plan.is_batched() {
                let matrices = self.pointers(a)?;
                return call!(solver, self.name("cusolverDn", "potrfBatched"),
                    solver.handle, LOWER, n, matrices.address(), n, status.address, batch);
            }
            let (name, (work, len)) = (self.name("cusolverDn", "potrf"), self.work(0)?);
            self.each(|i| call!(solver, name, solver.handle, LOWER, n, a.at(i), n, work.address(), len, status.at(i)))
        }
    }

    pub fn substitute(&self, triangle: c_int, form: Form) -> Result<()> {
        let &Job { solver, batch, m, n, .. } = self;
        let (a, b, form) = (self.inputs[0], self.in_place(self.inputs[1], self.outputs[0])?, operation(form));
        let one = Factor::new(self.plan.dtype, 1);
        // SAFETY: as in `lu`.
        unsafe {
            if self.plan.is_batched() {
                let (matrices, sides) = (self.pointers(a)?, self.pointers(b)?);
                return call!(solver, self.name("cublas", "trsmBatched"),
                    solver.blas, LEFT, triangle, form, NON_UNIT, m, n, &one, matrices.address(), m, sides.address(), m,
                    batch);
            }
            let name = self.name("cublas", "trsm_v2");
            self.each(|i| call!(solver, name,
                solver.blas, LEFT, triangle, form, NON_UNIT, m, n, &one, a.at(i), m, b.at(i), m))
        }
    }
}
