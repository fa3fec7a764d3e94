//! Single-precision functions, written without branches or tables so that a loop over them vectorizes.
//!
//! Each polynomial is a minimax fit on the stated range, listed from the constant term up.

use std::f32::consts::{FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E};
use std::hint::select_unpredictable as select;

/// Adding this rounds a small number to an integer, and leaves that integer in the low bits.
const ROUNDER: f32 = 1.5 / f32::EPSILON;
/// What `LN_2` lacks.
const LN_2_REST: f32 = (std::f64::consts::LN_2 - LN_2 as f64) as f32;
/// What `FRAC_PI_2` lacks, in two parts.
const FRAC_PI_2_REST: [f32; 2] = [-4.371139e-8, -1.7151245e-15];
const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
/// The largest angle that [`sin`] and [`cos`] reduce accurately.
pub const LARGEST_ANGLE: f32 = 1e5;

macro_rules! polynomial {
    ($x:ident, [$last:expr]) => { $last };
    ($x:ident, [$first:expr, $($rest:expr),+]) => { $x.mul_add(polynomial!($x, [$($rest),+]), $first) };
}

/// Splits `e^x` into a factor near 1 and a power of two, given as an addend to the factor's bits.
#[inline(always)]
fn exp_parts(x: f32) -> (f32, u32) {
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let power = rounded - ROUNDER;
    let r = power.mul_add(-LN_2_REST, power.mul_add(-LN_2, x));
    // |r| <= ln(2) / 2
    let factor = polynomial!(r, [1.0, 1.0, 0.49999994, 0.16666521, 0.041668266, 0.008368676, 0.0013820742]);
    (factor, rounded.to_bits() << FRACTION_BITS)
}

/// `e^x` where that is a normal number.
#[inline(always)]
fn moderate_exp(x: f32) -> f32 {
    let (factor, power) = exp_parts(x);
    f32::from_bits(factor.to_bits().wrapping_add(power))
}

#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let vanishes = x < -104.0;
    let (factor, power) = exp_parts(select(vanishes, 0.0, x.clamp(-104.0, 89.0)));
    // Scaling in two steps rounds a subnormal result once, and overflows to infinity. Zero gets its own lane, because
    // some processors take a hundred cycles to underflow.
    let offset = select(x < 0.0, 64u32.wrapping_neg(), 64) << FRACTION_BITS;
    let power_of_two = |power: u32| f32::from_bits(1f32.to_bits().wrapping_add(power));
    select(vanishes, 0.0, factor * power_of_two(power.wrapping_sub(offset)) * power_of_two(offset))
}

/// Splits a positive finite number into a factor between `sqrt(1/2)` and `sqrt(2)`, and a power of two.
#[inline(always)]
fn log_parts(x: f32) -> (f32, f32) {
    let subnormal = x < f32::MIN_POSITIVE;
    let bits = select(subnormal, x / f32::EPSILON, x).to_bits() as i32;
    let power = bits.wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> FRACTION_BITS;
    let factor = f32::from_bits(bits.wrapping_sub(power << FRACTION_BITS) as u32);
    (factor, power as f32 - select(subnormal, FRACTION_BITS as f32, 0.0))
}

#[inline(always)]
pub fn log(x: f32) -> f32 {
    let (factor, power) = log_parts(x);
    let f = factor - 1.0;
    let bend = polynomial!(
        f,
        [
            -0.49999988,
            0.33333325,
            -0.250016,
            0.20001999,
            -0.16608757,
            0.14181265,
            -0.13244839,
            0.12908173,
            -0.076219074
        ]
    );
    let regular = power.mul_add(LN_2, (f * bend).mul_add(f, f) + power * LN_2_REST);
    let special = select(x == 0.0, f32::NEG_INFINITY, select(x < 0.0, f32::NAN, x));
    select((x > 0.0) & (x < f32::INFINITY), regular, special)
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

#[inline(always)]
pub fn hypot(a: f32, b: f32) -> f32 {
    let (x, y) = (f64::from(a), f64::from(b));
    if a.is_infinite() | b.is_infinite() { f32::INFINITY } else { (x * x + y * y).sqrt() as f32 }
}

/// For finite arguments. It works in double precision, so a result that can be exact is.
#[inline(always)]
pub fn pow(base: f32, exponent: f32) -> f32 {
    const WIDE_ROUNDER: f64 = 1.5 / f64::EPSILON;
    /// Stands for the logarithm of zero: times the least exponent, it is still out of range.
    const BOTTOMLESS: f64 = -1e60;
    let (factor, power) = log_parts(base.abs());
    let z = f64::from(factor - 1.0) / (f64::from(factor) + 1.0);
    let s = z * z;
    let series = polynomial!(
        s,
        [2.8853900817901605, 0.9617966732575178, 0.5770835998768711, 0.41167187584963544, 0.3407449843355853]
    );
    let log2 = select(base == 0.0, BOTTOMLESS, z.mul_add(series, power.into()));
    let product = (log2 * f64::from(exponent)).clamp(-200.0, 200.0);
    let rounded = product + WIDE_ROUNDER;
    let r = product - (rounded - WIDE_ROUNDER);
    let growth = polynomial!(
        r,
        [
            std::f64::consts::LN_2,
            0.24022651075861606,
            0.05550410962563369,
            0.00961803690989181,
            0.0013333430796227713,
            0.00015467110600616923,
            1.5314944391696605e-5
        ]
    );
    let size = f64::from_bits(r.mul_add(growth, 1.0).to_bits().wrapping_add(rounded.to_bits() << 52)) as f32;
    let whole = exponent.trunc() == exponent;
    let odd = whole & ((exponent * 0.5).trunc() != exponent * 0.5);
    select((base < 0.0) & !whole, f32::NAN, select(odd, size.copysign(base), size))
}
