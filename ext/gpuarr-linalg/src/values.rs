//! Eigenvalues and singular values without their vectors. These iterations work on squares and take no roots, which
//! makes them several times as fast as rotations.

use faer::dyn_stack::MemStack;
use faer::linalg::evd::tridiag::{tridiag_in_place, tridiag_in_place_scratch};
use faer::linalg::svd::bidiag::{bidiag_in_place, bidiag_in_place_scratch};
use faer::traits::math_utils::{abs2, mul_real, real};
use faer::{MatMut, Par};

use crate::matrices::{workspace, zeros};
use crate::task::{Field, Result, Status};

const TOLERANCE: f64 = f64::EPSILON * f64::EPSILON / 4.0;
/// For each value, on average. Two to five are usual.
const MOST_SWEEPS: usize = 200;
/// Elements are multiplied by this power of two, so that small singular values have squares.
const LIFT: f64 = f64::from_bits((1023 + 200) << 52);
/// A lifted square beside the diagonal that is less than this is dropped. Much smaller values would overflow their
/// [`Inverse`] and get no shift, without which a cluster never comes apart.
const NEGLIGIBLE: f64 = 1e-120;

/// The eigenvalues, upwards, of the lower triangle of a matrix whose largest element is near 1. It is spoilt.
pub fn eigenvalues<T: Field>(mut matrix: MatMut<T>, values: &mut [f64], par: Par) -> Result<Status> {
    let n = values.len();
    let mut memory = workspace(tridiag_in_place_scratch::<T>(n, par, Default::default()))?;
    let mut factors = zeros(1, n - 1)?;
    tridiag_in_place(matrix.as_mut(), factors.as_mut(), par, MemStack::new(&mut memory), Default::default());
    values.iter_mut().enumerate().for_each(|(at, value)| *value = real(&matrix[(at, at)]));
    let mut beside: Vec<f64> = (1..n).map(|at| abs2(&matrix[(at, at - 1)])).collect();
    let converged = diagonalize(values, &mut beside);
    values.sort_unstable_by(f64::total_cmp);
    Ok((!converged).into())
}

/// The singular values, downwards, of a matrix that is not wide and whose largest element is near 1. It is spoilt.
pub fn singular_values<T: Field>(mut matrix: MatMut<T>, values: &mut [f64], par: Par) -> Result<Status> {
    let (m, n) = matrix.shape();
    let mut memory = workspace(bidiag_in_place_scratch::<T>(m, n, par, Default::default()))?;
    let mut factors = zeros(1, 2 * n - 1)?;
    let (left, right) = factors.as_mut().split_at_col_mut(n);
    bidiag_in_place(matrix.as_mut(), left, right, par, MemStack::new(&mut memory), Default::default());
    let square = |row: usize, column: usize| abs2(&mul_real(&matrix[(row, column)], &LIFT));
    let beside = |at: usize| if at + 1 < n { square(at, at + 1) } else { 0.0 };
    let link = |at: usize| Link { on: square(at, at), beside: beside(at), ..Link::default() };
    let mut chain: Vec<Link> = (0..n).map(link).collect();
    let converged = separate(&mut chain);
    values.iter_mut().zip(chain).for_each(|(value, link)| *value = (link.taken + link.on).sqrt() / LIFT);
    values.sort_unstable_by(|a, b| b.total_cmp(a));
    Ok((!converged).into())
}

/// Turns the diagonal of a symmetric tridiagonal matrix into its eigenvalues, given the squares beside it. This is the
/// QR iteration in Pal, Walker and Kahan's form.
fn diagonalize(on: &mut [f64], beside: &mut [f64]) -> bool {
    let (mut last, mut sweeps) = (on.len() - 1, MOST_SWEEPS * on.len());
    while last > 0 && sweeps > 0 {
        let is_negligible = |&at: &usize| beside[at] <= TOLERANCE * ((on[at] * on[at + 1]).abs() + TOLERANCE);
        let first = (0..last).rev().find(is_negligible).map_or(0, |at| at + 1);
        if first == last {
            last -= 1;
        } else {
            rotate(&mut on[first..=last], &mut beside[first..last]);
            sweeps -= 1;
        }
    }
    last == 0
}

/// One sweep, shifted by the eigenvalue of the last two rows that is nearer to the last element.
fn rotate(on: &mut [f64], beside: &mut [f64]) {
    let last = beside.len();
    let (half_gap, corner) = ((on[last - 1] - on[last]) / 2.0, beside[last - 1]);
    let shift = on[last] - corner / (half_gap + (half_gap * half_gap + corner).sqrt().copysign(half_gap));
    let (mut cos2, mut sin2, mut carried) = (1.0, 0.0, on[0] - shift);
    let mut pivot2 = carried * carried;
    for at in 0..last {
        let (below2, next) = (beside[at], on[at + 1]);
        let radius2 = pivot2 + below2;
        if at > 0 {
            beside[at - 1] = sin2 * radius2;
        }
        let (earlier_cos2, earlier) = (cos2, carried);
        (cos2, sin2) = (pivot2 / radius2, below2 / radius2);
        carried = cos2 * (next - shift) - sin2 * earlier;
        on[at] = earlier + (next - carried);
        pivot2 =
            if cos2 > TOLERANCE * TOLERANCE { carried * carried * (radius2 / pivot2) } else { earlier_cos2 * below2 };
    }
    (beside[last - 1], on[last]) = (sin2 * pivot2, shift + carried);
}

/// The squares in one row of an upper bidiagonal matrix. One with nothing beside it ends a part of the chain.
#[derive(Clone, Copy, Default)]
struct Link {
    on: f64,
    beside: f64,
    /// At the end of a part: what has been taken from its squared singular values,
    taken: f64,
    /// and a bound under what is left of them.
    bound: f64,
}

/// Shifts the squared singular values down until every link is a part of its own. This is Fernando and Parlett's
/// differential qd iteration (dqds).
fn separate(chain: &mut [Link]) -> bool {
    let mut spare = chain.to_vec();
    let (mut end, mut sweeps) = (chain.len(), MOST_SWEEPS * chain.len());
    while end > 0 && sweeps > 0 {
        let start = chain[..end - 1].iter().rposition(|link| link.beside == 0.0).map_or(0, |at| at + 1);
        if start + 1 == end {
            end = start;
            continue;
        }
        // Rounding can put the bound just past the least value.
        let (part, spare) = (&mut chain[start..end], &mut spare[start..end]);
        let bound = part[part.len() - 1].bound;
        if ![bound, bound / 2.0, 0.0].into_iter().any(|shift| shift_down(part, shift, spare)) {
            return false;
        }
        part.copy_from_slice(spare);
        sweeps -= 1;
    }
    end == 0
}

/// Writes the part whose squared singular values are less by `shift`, cut at its negligible links. Fails if one would
/// be negative.
fn shift_down(part: &[Link], shift: f64, to: &mut [Link]) -> bool {
    let taken = part[part.len() - 1].taken + shift;
    let (mut carried, mut inverse, mut above) = (part[0].on - shift, Inverse::default(), 0.0);
    for (at, (link, to)) in part.iter().zip(to).enumerate() {
        if carried < 0.0 {
            return false;
        }
        let (on, next) = (carried + link.beside, part.get(at + 1).copied().unwrap_or_default());
        // These quotients are at most 1, so that nothing overflows.
        let beside = if link.beside > 0.0 { link.beside / on * next.on } else { 0.0 };
        carried = carried / on * next.on - shift;
        inverse.extend(above, on);
        *to = Link { on, beside, taken, bound: 0.0 };
        // A cut either moves the values little beside what was taken from them, or changes each by a tiny share.
        let is_slight = beside < NEGLIGIBLE || beside * (beside + carried + next.beside) < TOLERANCE * taken * taken;
        if is_slight || beside * inverse.length <= TOLERANCE {
            (to.beside, to.bound) = (0.0, std::mem::take(&mut inverse).bound());
        }
        above = to.beside;
    }
    true
}

/// What is known of the inverse of a bidiagonal matrix, as that grows by a row and a column at a time.
#[derive(Default)]
struct Inverse {
    columns: f64,
    /// Of its last column: the squared length, and the sum of the squared products with the others.
    length: f64,
    products: f64,
    /// The sums of the second and the fourth powers of its singular values.
    squares: f64,
    fourths: f64,
}

impl Inverse {
    fn extend(&mut self, above: f64, on: f64) {
        let reciprocal = on.recip();
        let ratio = above * reciprocal;
        self.products = ratio * (self.products + self.length * self.length);
        self.length = reciprocal + ratio * self.length;
        self.squares += self.length;
        self.fourths += self.length * self.length + 2.0 * self.products;
        self.columns += 1.0;
    }

    /// A step of Laguerre's method from zero, which stays under the matrix's least squared singular value.
    fn bound(self) -> f64 {
        let Inverse { columns: n, squares, fourths, .. } = self;
        // The second term covers the rounding of a difference that may cancel.
        let spread = (n * fourths - squares * squares).abs() + 4.0 * n * f64::EPSILON * n * fourths;
        let bound = n / (squares + ((n - 1.0) * spread).sqrt());
        if bound.is_finite() { bound } else { 0.0 }
    }
}
