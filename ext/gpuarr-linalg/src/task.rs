//! The routines on one matrix, in double precision.

use std::ops::Div;

use faer::traits::ComplexField;
use faer::{Conj, MatMut, MatRef, Par};
use num_complex::Complex64;

use crate::answers::{self, Answer};
use crate::{eig, elimination, qr, spectral};

/// Matrices are column-major, and results are stored as LAPACK stores them. A matrix for vectors that are not wanted
/// has no columns.
pub enum Task<'a, T> {
    Lu {
        matrix: MatMut<'a, T>,
        pivots: &'a mut [i32],
    },
    LuSolve {
        factors: MatRef<'a, T>,
        pivots: &'a [i32],
        sides: MatMut<'a, T>,
        transposed: bool,
        conjugate: bool,
    },
    Cholesky {
        matrix: MatMut<'a, T>,
    },
    Triangular {
        matrix: MatRef<'a, T>,
        sides: MatMut<'a, T>,
        lower: bool,
        conjugate: bool,
    },
    Qr {
        matrix: MatMut<'a, T>,
        factors: &'a mut [T],
        q: MatMut<'a, T>,
    },
    Svd {
        matrix: MatRef<'a, T>,
        values: &'a mut [f64],
        u: MatMut<'a, T>,
        vh: MatMut<'a, T>,
    },
    Eigh {
        matrix: MatRef<'a, T>,
        values: &'a mut [f64],
        vectors: MatMut<'a, T>,
    },
    Eig {
        matrix: MatRef<'a, T>,
        values: &'a mut [Complex64],
        /// The left and the right ones.
        vectors: [MatMut<'a, T>; 2],
    },
    /// A row-major matrix of `n` columns, and as much memory to work in.
    Whole {
        matrix: &'a [T],
        n: usize,
        answer: Answer<'a, T>,
        work: &'a mut [T],
    },
}

/// The bytes of working memory that could not be had.
pub struct NoMemory(pub usize);

pub type Result<T> = std::result::Result<T, NoMemory>;

/// 0 for success, as LAPACK's `info`.
pub type Status = usize;

pub trait Field: ComplexField<Real = f64> + Copy + Div<f64, Output = Self> {
    const EIG: eig::Solver<Self>;

    /// With more than one thread, this must be called inside the pool that is to lend them.
    fn run(task: Task<Self>, threads: usize) -> Result<Status>;
}

impl Field for f64 {
    const EIG: eig::Solver<f64> = eig::real;

    #[inline(never)]
    fn run(task: Task<f64>, threads: usize) -> Result<Status> {
        run(task, threads)
    }
}

impl Field for Complex64 {
    const EIG: eig::Solver<Complex64> = eig::complex;

    #[inline(never)]
    fn run(task: Task<Complex64>, threads: usize) -> Result<Status> {
        run(task, threads)
    }
}

fn run<T: Field>(task: Task<T>, threads: usize) -> Result<Status> {
    let par = if threads > 1 { Par::rayon(threads) } else { Par::Seq };
    let conj = |conjugate| if conjugate { Conj::Yes } else { Conj::No };
    match task {
        Task::Lu { matrix, pivots } => Ok(elimination::lu(matrix, pivots, par)),
        Task::LuSolve { factors, pivots, sides, transposed, conjugate } => {
            elimination::lu_solve(factors, pivots, sides, transposed, conj(conjugate), par);
            Ok(0)
        }
        Task::Cholesky { matrix } => elimination::cholesky(matrix, par),
        Task::Triangular { matrix, sides, lower, conjugate } => {
            elimination::substitute(matrix, sides, lower, conj(conjugate), par);
            Ok(0)
        }
        Task::Qr { matrix, factors, q } => qr::qr(matrix, factors, q, par).map(|()| 0),
        Task::Svd { matrix, values, u, vh } => spectral::svd(matrix, values, u, vh, par),
        Task::Eigh { matrix, values, vectors } => spectral::eigh(matrix, values, vectors, par),
        Task::Eig { matrix, values, vectors } => eig::eig(matrix, values, vectors, par),
        Task::Whole { matrix, n, answer, work } => answers::find(matrix, n, answer, work, par),
    }
}
