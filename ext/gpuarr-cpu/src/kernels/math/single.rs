//! Single-precision functions, written without branches or tables so that a loop over them vectorizes.
//!
//! Each polynomial is a minimax fit on the stated range, listed from the constant term up.

use std::f32::consts::{FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E};
use std::hint::select_unpredictable as select;

use super::power::single::{BEYOND, FRACTION_BITS, LN_2_REST, ROUNDER, scale};

/// What `FRAC_PI_2` lacks, in two parts.
const FRAC_PI_2_REST: [f32; 2] = [-4.371139e-8, -1.7151245e-15];
/// The largest angle that [`sin`], [`cos`] and [`tan`] reduce accurately.
pub const LARGEST_ANGLE: f32 = 1e5;

macro_rules! polynomial {
    ($x:ident, [$last:expr]) => { $last };
    ($x:ident, [$first:expr, $($rest:expr),+]) => { $x.mul_add(polynomial!($x, [$($rest),+]), $first) };
}

/// Splits `e^x` into a factor near 1 and a power of two, which is added to [`ROUNDER`].
#[inline(always)]
fn exp_parts(x: f32) -> (f32, f32) {
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let power = rounded - ROUNDER;
    let r = power.mul_add(-LN_2_REST, power.mul_add(-LN_2, x));
    // |r| <= ln(2) / 2
    let factor = polynomial!(r, [1.0, 1.0, 0.49999994, 0.16666521, 0.041668266, 0.008368676, 0.0013820742]);
    (factor, rounded)
}

/// `e^x` where that is a normal number.
#[inline(always)]
fn moderate_exp(x: f32) -> f32 {
    let (factor, rounded) = exp_parts(x);
    f32::from_bits(factor.to_bits().wrapping_add(rounded.to_bits() << FRACTION_BITS))
}

#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Lanes that vanish compute something harmless, because some processors take a hundred cycles to underflow.
    let (factor, rounded) = exp_parts(select(x < -BEYOND, 0.0, select(x > BEYOND, BEYOND, x)));
    select(x < -BEYOND, 0.0, scale(factor, rounded))
}

#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    let (size, s) = (x.abs(), x * x);
    let bend = polynomial!(s, [-0.33333284, 0.13331486, -0.053743172, 0.020649709, -0.005716203]);
    let far = 1.0 - 2.0 / (moderate_exp(2.0 * select(size < 10.0, size, 10.0)) + 1.0);
    select(size > 0.625, far, (s * bend).mul_add(size, size)).copysign(x)
}

#[inline(always)]
pub fn erf(x: f32) -> f32 {
    let (size, s) = (x.abs(), x * x);
    let near = polynomial!(s, [0.12837915, -0.3761249, 0.11281731, -0.026762966, 0.004987353, -0.00059595896]);
    // The logarithm of `erfc`, up to where `erf` rounds to 1.
    let t = select(size < 4.0, size, 4.0);
    let slope =
        polynomial!(t, [-0.12865217, -0.6351359, -0.10626317, 0.02378535, -0.0036537584, 0.00032564966, -1.1521861e-5]);
    select(size > 0.925, 1.0 - moderate_exp(slope.mul_add(t, -t)), near.mul_add(size, size)).copysign(x)
}

/// The sine of `x` plus some quarter turns.
#[inline(always)]
fn turned_sin(x: f32, quarters: u32) -> f32 {
    let rounded = x.mul_add(FRAC_2_PI, ROUNDER);
    let (turns, quadrant) = (rounded - ROUNDER, rounded.to_bits().wrapping_add(quarters));
    let r = turns.mul_add(-FRAC_PI_2_REST[1], turns.mul_add(-FRAC_PI_2_REST[0], turns.mul_add(-FRAC_PI_2, x)));
    // |r| <= 0.79
    let s = r * r;
    let sine = (s * polynomial!(s, [-0.16666655, 0.008332183, -0.00019516832])).mul_add(r, r);
    let cosine = polynomial!(s, [1.0, -0.5, 0.041666646, -0.0013887301, 2.4430663e-5]);
    f32::from_bits(select(quadrant & 1 == 0, sine, cosine).to_bits() ^ (quadrant >> 1 << 31))
}

#[inline(always)]
pub fn sin(x: f32) -> f32 {
    select(x == 0.0, x, turned_sin(x, 0))
}

#[inline(always)]
pub fn cos(x: f32) -> f32 {
    turned_sin(x, 1)
}

/// A Padé quotient in double precision.
#[inline(always)]
pub fn tan(x: f32) -> f32 {
    use super::power::double::ROUNDER;
    use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};
    let rounded = f64::from(x).mul_add(FRAC_2_PI, ROUNDER);
    let r = (rounded - ROUNDER).mul_add(-FRAC_PI_2, x.into());
    let r = (rounded - ROUNDER).mul_add(-6.123233995736766e-17, r);
    let s = r * r;
    let (sine, cosine) = (r * polynomial!(s, [945.0, -105.0, 1.0]), polynomial!(s, [945.0, -420.0, 15.0]));
    let even = rounded.to_bits() & 1 == 0;
    (select(even, sine, -cosine) / select(even, cosine, sine)) as f32
}
