//! Factorisations, and the solves that use their factors.

use smallvec::{SmallVec, smallvec};

use super::Dense;
use crate::DType;

/// Runs a routine on each of `batch` finite matrices of `m` rows and `n` columns. For a solve, those are the right-hand
/// sides, and the system is `m` by `m`.
///
/// Every operand is `batch` [`Part`]s in a row, and every matrix is column-major. The outputs fill the buffers that
/// follow those of the inputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Linalg {
    pub routine: Routine,
    /// `DFloat` or `DComplex`; on the GPU also `SFloat` or `SComplex`.
    pub dtype: DType,
    pub batch: usize,
    pub m: usize,
    pub n: usize,
    pub inputs: SmallVec<[Dense; 3]>,
}

/// Results are stored as LAPACK stores them. A *status* is 0 where the routine succeeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    /// Gives both factors in one matrix, the row that each step exchanged (from 1), and as status the first step whose
    /// pivot is zero. The factors are complete even then.
    Lu,
    /// Takes the factors of `Lu`, the right-hand sides, and pivots in `1..=m`. Gives the solutions.
    LuSolve(Form),
    /// Reads the lower triangle. Gives a matrix whose lower triangle is the factor, and as status the order of the
    /// first leading minor that is not positive.
    Cholesky,
    /// Takes a matrix, of which it reads one triangle, and the right-hand sides. Gives the solutions.
    Triangular { lower: bool, form: Form },
    /// Gives R with the reflectors below it, their factors, and Q.
    Qr(Vectors),
    /// For `m >= n`. Gives the singular values downwards, U, the adjoint of V, and a status.
    Svd(Vectors),
    /// Reads the lower triangle. Gives the eigenvalues upwards, the eigenvectors, and a status.
    Eigh { vectors: bool },
    /// Gives the eigenvalues, the left and the right eigenvectors at any scale, and a status. For a real matrix, the
    /// value of a conjugate pair with the positive imaginary part is first, and the pair's two columns hold the real
    /// and imaginary parts of its vector. Only the CPU computes left vectors.
    Eig { left: bool, right: bool },
}

/// The form in which a solve uses its matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    Plain,
    Transposed,
    Adjoint,
}

/// How many columns of an orthogonal factor are wanted: none, as many as the shorter side, or all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vectors {
    None,
    Thin,
    Full,
}

/// An operand's share for one matrix of the batch: a number, a vector or a matrix. It is empty if it is not wanted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    pub dtype: DType,
    pub shape: SmallVec<[usize; 2]>,
}

impl Part {
    pub(super) fn of(dtype: DType, shape: &[usize]) -> Part {
        Part { dtype, shape: SmallVec::from_slice(shape) }
    }

    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> usize {
        self.size() * self.dtype.size()
    }
}

impl Vectors {
    pub fn columns(self, m: usize, n: usize) -> usize {
        match self {
            Vectors::None => 0,
            Vectors::Thin => m.min(n),
            Vectors::Full => m,
        }
    }
}

impl Routine {
    pub fn is_solve(self) -> bool {
        matches!(self, Routine::LuSolve(_) | Routine::Triangular { .. })
    }
}

impl Linalg {
    pub fn input_parts(&self) -> SmallVec<[Part; 4]> {
        let &Linalg { dtype, m, n, .. } = self;
        let (square, matrix) = (Part::of(dtype, &[m, m]), Part::of(dtype, &[m, n]));
        match self.routine {
            Routine::LuSolve(_) => smallvec![square, matrix, Part::of(DType::Int32, &[m])],
            Routine::Triangular { .. } => smallvec![square, matrix],
            Routine::Lu | Routine::Qr(_) | Routine::Svd(_) => smallvec![matrix],
            Routine::Cholesky | Routine::Eigh { .. } | Routine::Eig { .. } => smallvec![square],
        }
    }

    pub fn output_parts(&self) -> SmallVec<[Part; 4]> {
        let &Linalg { dtype, m, n, .. } = self;
        let matrix = |rows, columns| Part::of(dtype, &[rows, columns]);
        let square_if = |wanted: bool| matrix(n, if wanted { n } else { 0 });
        let (values, status) = (|dtype| Part::of(dtype, &[m.min(n)]), Part::of(DType::Int32, &[]));
        match self.routine {
            Routine::Lu => smallvec![matrix(m, n), values(DType::Int32), status],
            Routine::LuSolve(_) | Routine::Triangular { .. } => smallvec![matrix(m, n)],
            Routine::Cholesky => smallvec![matrix(m, n), status],
            Routine::Qr(vectors) => smallvec![matrix(m, n), values(dtype), matrix(m, vectors.columns(m, n))],
            Routine::Svd(vectors) => {
                let left = matrix(m, vectors.columns(m, n));
                smallvec![values(dtype.real()), left, square_if(vectors != Vectors::None), status]
            }
            Routine::Eigh { vectors } => smallvec![values(dtype.real()), square_if(vectors), status],
            Routine::Eig { left, right } => {
                smallvec![values(dtype.complex()), square_if(left), square_if(right), status]
            }
        }
    }

    /// About how many real multiply-adds of a matrix product take as long as the routine takes on one matrix.
    pub fn steps(&self) -> f32 {
        let (m, n) = (self.m as f32, self.n as f32);
        let factor = match self.routine {
            Routine::Cholesky => 0.3,
            Routine::Lu | Routine::LuSolve(_) | Routine::Triangular { .. } => 1.0,
            Routine::Qr(_) => 3.0,
            Routine::Eigh { .. } => 6.0,
            Routine::Svd(_) => 12.0,
            Routine::Eig { .. } => 40.0,
        };
        let depth = if self.routine.is_solve() { m } else { m.min(n) };
        // Small matrices are far from the speed of a product.
        m * n * (depth + 64.0) * factor * if self.dtype.is_complex() { 4.0 } else { 1.0 }
    }

    /// Whether a GPU takes the whole batch in one call. Otherwise each matrix costs many launches.
    pub fn is_batched(&self) -> bool {
        let longest = match self.routine {
            Routine::Lu if self.m != self.n => 0,
            Routine::Lu | Routine::LuSolve(_) | Routine::Cholesky | Routine::Triangular { .. } => 256,
            Routine::Svd(_) | Routine::Eigh { .. } => 32,
            Routine::Qr(_) | Routine::Eig { .. } => 0,
        };
        self.batch > 1 && self.m.max(self.n) <= longest
    }

    /// Whether the sides suit the routine.
    pub fn is_well_shaped(&self) -> bool {
        match self.routine {
            Routine::Cholesky | Routine::Eigh { .. } | Routine::Eig { .. } => self.m == self.n,
            Routine::Svd(_) => self.m >= self.n,
            _ => true,
        }
    }
}
