//! The Schur form of a complex matrix, by plain QR iteration.
//!
//! Where the bulge of a sweep vanishes, faer's own iteration writes ones over the rest of the subdiagonal. That happens
//! on graded matrices and those of low rank.

use std::ops::Range;

use faer::MatMut;
use faer::linalg::jacobi::JacobiRotation;
use faer::reborrow::ReborrowMut;
use num_complex::Complex64;

/// For each value, on average. Two or three are usual.
const MOST_SWEEPS: usize = 100;
/// After this many sweeps with no value found, one has an arbitrary shift, which breaks any cycle.
const PATIENCE: usize = 10;
/// Below the diagonal, this share of the largest element is dropped. No product of two that are kept vanishes.
const NEGLIGIBLE: f64 = 1e-100;

/// Makes `matrix` upper triangular by rotations, which are also applied to the columns of `basis`. If that has no rows,
/// only the diagonal is kept up. Gives whether it converged.
pub fn triangularize<'a>(matrix: MatMut<'a, Complex64>, basis: MatMut<'a, Complex64>) -> bool {
    let (n, floor) = (matrix.nrows(), NEGLIGIBLE * matrix.norm_max());
    let mut form = Form { matrix, basis };
    for column in 0..n {
        (column + 1..n - 1).rev().for_each(|row| form.eliminate(row, column, 0, n, n));
    }
    let (mut end, mut sweeps, mut fruitless) = (n, MOST_SWEEPS * n, 0usize);
    while end > 1 && sweeps > 0 {
        let size = |row: usize, column: usize| form.matrix[(row, column)].l1_norm();
        let is_cut =
            |&row: &usize| size(row, row - 1) <= floor.max(f64::EPSILON * (size(row - 1, row - 1) + size(row, row)));
        let start = (1..end).rev().find(is_cut).unwrap_or(0);
        if start > 0 {
            form.matrix[(start, start - 1)] = Complex64::ZERO;
        }
        if start + 1 == end {
            (end, fruitless) = (start, 0);
        } else {
            (sweeps, fruitless) = (sweeps - 1, fruitless + 1);
            form.sweep(start, end, fruitless.is_multiple_of(PATIENCE));
        }
    }
    end <= 1
}

struct Form<'a> {
    matrix: MatMut<'a, Complex64>,
    basis: MatMut<'a, Complex64>,
}

impl Form<'_> {
    /// One step of the iteration on the rows and columns from `start` to `end`.
    fn sweep(&mut self, start: usize, end: usize, is_stuck: bool) {
        let [a, b, c, d] = [(2, 2), (2, 1), (1, 2), (1, 1)].map(|(up, back)| self.matrix[(end - up, end - back)]);
        let shift = if is_stuck { d + Complex64::new(0.6, 0.4) * c.l1_norm() } else { nearer_eigenvalue(a, b, c, d) };
        let (top, right) = if self.basis.nrows() > 0 { (0, self.matrix.ncols()) } else { (start, end) };
        let (rotation, _) = JacobiRotation::rotg(self.matrix[(start, start)] - shift, self.matrix[(start + 1, start)]);
        self.rotate(rotation, start, start..right, top..end.min(start + 3));
        (start + 1..end - 1).for_each(|row| self.eliminate(row, row - 1, top, right, end.min(row + 3)));
    }

    /// Rotates the element below `(row, column)` into it.
    fn eliminate(&mut self, row: usize, column: usize, top: usize, right: usize, bottom: usize) {
        let (kept, lost) = (self.matrix[(row, column)], self.matrix[(row + 1, column)]);
        if lost != Complex64::ZERO {
            let rotation;
            (rotation, self.matrix[(row, column)]) = JacobiRotation::rotg(kept, lost);
            self.matrix[(row + 1, column)] = Complex64::ZERO;
            self.rotate(rotation, row, column + 1..right, top..bottom);
        }
    }

    /// Rotates the rows `first` and `first + 1` within `columns`, and those two columns back within `rows`.
    fn rotate(&mut self, rotation: JacobiRotation<Complex64>, first: usize, columns: Range<usize>, rows: Range<usize>) {
        rotation.apply_on_the_left_in_place(self.matrix.rb_mut().get_mut(.., columns).two_rows_mut(first, first + 1));
        for target in [self.matrix.rb_mut().get_mut(rows, ..), self.basis.rb_mut()] {
            rotation.adjoint().apply_on_the_right_in_place(target.two_cols_mut(first, first + 1));
        }
    }
}

/// The eigenvalue of `[[a, b], [c, d]]` that is nearer to `d`.
fn nearer_eigenvalue(a: Complex64, b: Complex64, c: Complex64, d: Complex64) -> Complex64 {
    let scale = (a - d).l1_norm() + b.l1_norm() + c.l1_norm();
    let (half_gap, corners) = ((a - d) / scale / 2.0, b / scale * (c / scale));
    let root = (half_gap * half_gap + corners).sqrt();
    let farther = if (half_gap.conj() * root).re < 0.0 { half_gap - root } else { half_gap + root };
    if farther.norm_sqr() == 0.0 { d } else { d - corners / farther * scale }
}
