//! Double-precision functions for which a plain formula beats the library's, written so that a loop vectorizes.

use std::f64::consts::{LN_2, LOG2_E};
use std::hint::select_unpredictable as select;

use super::power::double::{LN_2_REST, ROUNDER, exp_curve, scale};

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
