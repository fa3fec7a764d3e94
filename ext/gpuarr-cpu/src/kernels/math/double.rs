//! Double-precision functions for which a plain formula beats the library's, written so that a loop vectorizes.

use std::f64::consts::{LN_2, LOG2_E};
use std::hint::select_unpredictable as select;

use super::power::double::{LN_2_REST, ROUNDER, exp_curve, multiply, scale};

/// Whether the square of `x` and its rounding error are both normal numbers, or zero.
#[inline(always)]
pub fn squares_safely(x: f64) -> bool {
    (x.abs() < 1e150) & ((x.abs() > 1e-130) | (x == 0.0))
}

/// The plain root, corrected by one Newton step on its exact residual.
#[inline(always)]
pub fn hypot(a: f64, b: f64) -> f64 {
    let (long, short) = (select(a.abs() > b.abs(), a, b), select(a.abs() > b.abs(), b, a));
    let root = long.mul_add(long, short * short).sqrt();
    let ((square, square_rest), (long_square, long_rest)) = (multiply(root, root), multiply(long, long));
    let excess = short.mul_add(-short, square - long_square) + (square_rest - long_rest);
    select(root == 0.0, root, root - excess / (2.0 * root))
}

/// `t / (t + 2)` for `t = expm1(2x)`.
#[inline(always)]
pub fn tanh(x: f64) -> f64 {
    let twice = 2.0 * select(x.abs() > 20.0, 20.0, x.abs());
    let rounded = twice.mul_add(LOG2_E, ROUNDER);
    let (power, two_to_power) = (rounded - ROUNDER, scale(1.0, rounded));
    let r = power.mul_add(-LN_2, twice);
    let curve = (power * -LN_2_REST).mul_add(1.0 + r, exp_curve(r));
    let t = curve.mul_add(two_to_power, r.mul_add(two_to_power, two_to_power - 1.0));
    (t / (t + 2.0)).copysign(x)
}
