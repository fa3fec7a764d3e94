//! The commonest questions of linear algebra, which the host answers in one step.

use smallvec::{SmallVec, smallvec};

use super::linalg::{Form, Linalg, Part, Routine, Vectors};
use crate::DType;

/// A question about each of `batch` matrices of `m` rows and `n` columns.
///
/// Every operand is `batch` [`Part`]s in a row, and every matrix is row-major.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    pub question: Question,
    /// `DFloat` or `DComplex`.
    pub dtype: DType,
    pub batch: usize,
    pub m: usize,
    pub n: usize,
    /// How many right-hand sides the second operand has, in columns; 0 if there is no such operand.
    pub sides: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Question {
    Solve,
    Inverse,
    Determinant,
    /// Gives the sign, and the logarithm of the magnitude.
    LogDeterminant,
    /// Reads one triangle, and gives the factor of that shape.
    Cholesky {
        lower: bool,
    },
    /// Reads one triangle. Gives the eigenvalues upwards, and the eigenvectors.
    Eigh {
        lower: bool,
        vectors: bool,
    },
    /// Gives the eigenvalues, and the left and the right eigenvectors of length 1, all complex.
    Eig {
        left: bool,
        right: bool,
    },
    /// For `m >= n`. Gives the singular values downwards, U, and the adjoint of V.
    Svd(Vectors),
    /// For `m >= n`. Singular values up to `cutoff` times the largest count as zero. Gives the solutions, the sums of
    /// their squared residuals, the rank and the singular values.
    LeastSquares {
        cutoff: f64,
    },
}

impl Question {
    pub fn has_sides(self) -> bool {
        matches!(self, Question::Solve | Question::LeastSquares { .. })
    }
}

impl Problem {
    /// Whether nothing is empty, and the shape suits the question.
    pub fn is_well_shaped(&self) -> bool {
        let may_be_tall = matches!(self.question, Question::Svd(_) | Question::LeastSquares { .. });
        (self.m == self.n || (may_be_tall && self.m > self.n))
            && self.batch.min(self.n) > 0
            && self.question.has_sides() == (self.sides > 0)
    }

    pub fn output_parts(&self) -> SmallVec<[Part; 4]> {
        let &Problem { dtype, m, n, sides, .. } = self;
        let (real, square_if) = (dtype.real(), |dtype, wanted| Part::of(dtype, &[n, if wanted { n } else { 0 }]));
        match self.question {
            Question::Solve => smallvec![Part::of(dtype, &[n, sides])],
            Question::Inverse | Question::Cholesky { .. } => smallvec![Part::of(dtype, &[n, n])],
            Question::Determinant => smallvec![Part::of(dtype, &[])],
            Question::LogDeterminant => smallvec![Part::of(dtype, &[]), Part::of(real, &[])],
            Question::Eigh { vectors, .. } => smallvec![Part::of(real, &[n]), square_if(dtype, vectors)],
            Question::Eig { left, right } => {
                let complex = dtype.complex();
                smallvec![Part::of(complex, &[n]), square_if(complex, left), square_if(complex, right)]
            }
            Question::Svd(vectors) => {
                let left = Part::of(dtype, &[m, vectors.columns(m, n)]);
                smallvec![Part::of(real, &[n]), left, square_if(dtype, vectors != Vectors::None)]
            }
            Question::LeastSquares { .. } => {
                let (solutions, rank) = (Part::of(dtype, &[n, sides]), Part::of(DType::Int64, &[]));
                smallvec![solutions, Part::of(real, &[sides]), rank, Part::of(real, &[n])]
            }
        }
    }

    /// The routine that takes most of the time, without its inputs.
    pub fn main_routine(&self) -> Linalg {
        let (routine, n) = match self.question {
            Question::Solve if self.sides > self.n => (Routine::LuSolve(Form::Plain), self.sides),
            Question::Solve | Question::Inverse | Question::Determinant | Question::LogDeterminant => {
                (Routine::Lu, self.n)
            }
            Question::Cholesky { .. } => (Routine::Cholesky, self.n),
            Question::Eigh { vectors, .. } => (Routine::Eigh { vectors }, self.n),
            Question::Eig { left, right } => (Routine::Eig { left, right }, self.n),
            Question::Svd(vectors) => (Routine::Svd(vectors), self.n),
            Question::LeastSquares { .. } => (Routine::Svd(Vectors::Thin), self.n.max(self.sides / 8)),
        };
        Linalg { routine, dtype: self.dtype, batch: self.batch, m: self.m, n, inputs: SmallVec::new() }
    }
}
