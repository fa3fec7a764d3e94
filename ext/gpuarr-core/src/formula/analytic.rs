//! Elementary functions of a complex argument, on the principal branches.
//!
//! The inverse functions use Kahan's products of square roots, which stay accurate near 0 and the branch points.

use std::f64::consts::{LN_2, LN_10, LOG2_E, LOG10_E};

use super::complex::{abs, arg, times_i};
use crate::{DType, Op, Op::*, Term};

/// A number is scaled by this power of two where its magnitude might overflow or be subnormal. It is a multiple of 6, so
/// its square and cube roots are exact.
const SHIFT: f64 = 60.0;
/// The power of two beyond which, and beyond whose reciprocal, a number is scaled.
const FAR: i32 = 100;

fn scale(z: Term, factor: f64) -> Term {
    (z.re() * factor).with_imag(z.im() * factor)
}

fn over_i(z: Term) -> Term {
    z.im().with_imag(-z.re())
}

/// Within a factor of two of the magnitude.
fn size(z: Term) -> Term {
    z.re().unary(Abs) + z.im().unary(Abs)
}

/// A number as `near * 2^exponent`, where the magnitude of `near` is far from both ends of the range.
struct Scaled<'b> {
    near: Term<'b>,
    is_huge: Term<'b>,
    is_tiny: Term<'b>,
}

impl<'b> Scaled<'b> {
    fn new(z: Term<'b>) -> Scaled<'b> {
        let size = size(z);
        let (is_huge, is_tiny) = (size.binary(Greater, 2f64.powi(FAR)), size.binary(Less, 2f64.powi(-FAR)));
        let unscaled = Scaled { near: z, is_huge, is_tiny };
        let factor = unscaled.of_exponent(|exponent| (-exponent).exp2());
        Scaled { near: (z.re() * factor).with_imag(z.im() * factor), ..unscaled }
    }

    fn of_exponent(&self, function: impl Fn(f64) -> f64) -> Term<'b> {
        let at = |exponent| self.near.re().constant(function(exponent));
        self.is_huge.select(at(SHIFT), self.is_tiny.select(at(-SHIFT), at(0.0)))
    }
}

/// Whether `e^(rate * x)` is near enough to overflowing that it must be taken as a square.
fn is_steep(x: Term, rate: f64) -> Term {
    let largest = if x.dtype() == DType::SFloat { f32::MAX.into() } else { f64::MAX };
    x.binary(Greater, (largest.ln() / rate).floor() - 1.0)
}

/// The cosine and the sine of an angle, each times its own radius and then times `factor`.
fn polar<'b>([along, across]: [Term<'b>; 2], angle: Term<'b>, factor: Term<'b>) -> Term<'b> {
    // An infinite radius on the real axis has no imaginary part.
    let zero = angle * angle.constant(1.0).binary(CopySign, across);
    let im = angle.binary(Equal, 0.0).select(zero, across * angle.unary(Sin) * factor);
    (along * angle.unary(Cos) * factor).with_imag(im)
}

pub fn sqrt(z: Term) -> Term {
    let (x, y, scaled) = (z.re(), z.im(), Scaled::new(z));
    let root = ((abs(scaled.near) + scaled.near.re().unary(Abs)) * 0.5).unary(Sqrt);
    let (major, height) = (root * scaled.of_exponent(|exponent| (exponent / 2.0).exp2()), y.unary(Abs));
    let minor = (major.binary(Equal, 0.0) | height.binary(Equal, f64::INFINITY)).select(major, height / (major * 2.0));
    let right = x.binary(GreaterOrEqual, 0.0);
    right.select(major, minor).with_imag(right.select(minor, major).binary(CopySign, y))
}

pub fn cbrt(z: Term) -> Term {
    let scaled = Scaled::new(z);
    polar([abs(scaled.near).unary(Cbrt); 2], arg(z) / 3.0, scaled.of_exponent(|exponent| (exponent / 3.0).exp2()))
}

/// `power` raises `e^rate` to a real power. Both parts of the result may be finite where its magnitude is not.
fn exponential(z: Term, power: Op, rate: f64) -> Term {
    let (x, is_steep) = (z.re(), is_steep(z.re(), rate));
    let radius = is_steep.select(x * 0.5, x).unary(power);
    polar([radius; 2], if rate == 1.0 { z.im() } else { z.im() * rate }, is_steep.select(radius, x.constant(1.0)))
}

pub fn exp(z: Term) -> Term {
    exponential(z, Exp, 1.0)
}

pub fn exp2(z: Term) -> Term {
    exponential(z, Exp2, LN_2)
}

pub fn exp10(z: Term) -> Term {
    exponential(z, Exp10, LN_10)
}

pub fn log(z: Term) -> Term {
    let scaled = Scaled::new(z);
    (abs(scaled.near).unary(Log) + scaled.of_exponent(|exponent| exponent * LN_2)).with_imag(arg(z))
}

pub fn log2(z: Term) -> Term {
    scale(log(z), LOG2_E)
}

pub fn log10(z: Term) -> Term {
    scale(log(z), LOG10_E)
}

/// `sinh(x)` and `cosh(x)` without a common factor, and that factor. Far from 0 it is `2 cosh(x / 2)`.
fn hyperbolic(x: Term) -> [Term; 3] {
    let is_steep = is_steep(x.unary(Abs), 1.0);
    let x = is_steep.select(x * 0.5, x);
    let cosh = x.unary(Cosh);
    [x.unary(Sinh), cosh, is_steep.select(cosh * 2.0, x.constant(1.0))]
}

pub fn sinh(z: Term) -> Term {
    let [sinh, cosh, factor] = hyperbolic(z.re());
    polar([sinh, cosh], z.im(), factor)
}

pub fn cosh(z: Term) -> Term {
    let [sinh, cosh, factor] = hyperbolic(z.re());
    polar([cosh, sinh], z.im(), factor)
}

/// As a quotient whose terms are all scaled by `4 exp(-2|x|) / cos(y)^2`, so that nothing overflows or cancels.
pub fn tanh(z: Term) -> Term {
    let (exponent, tangent) = (z.re().unary(Abs) * -2.0, z.im().unary(Tan));
    let (decay, below_one) = (exponent.unary(Exp) * 4.0, exponent.unary(Expm1));
    let common = below_one * (tangent * tangent + 1.0);
    let denominator = common * below_one + decay;
    (common * (below_one + 2.0) / denominator).binary(CopySign, z.re()).with_imag(decay * tangent / denominator)
}

pub fn sin(z: Term) -> Term {
    over_i(sinh(times_i(z)))
}

pub fn cos(z: Term) -> Term {
    cosh(times_i(z))
}

pub fn tan(z: Term) -> Term {
    over_i(tanh(times_i(z)))
}

/// The real part of `z`, the square roots of `1 - z` and `1 + z`, and what an imaginary part found from them lacks.
///
/// Products of the roots may overflow, so a huge `z` is quartered, which takes `ln 4` from the imaginary part and leaves
/// the real one. A zero imaginary part keeps its sign.
fn roots_around_one(z: Term) -> [Term; 4] {
    let is_huge = size(z).binary(Greater, 2f64.powi(FAR));
    let choose = |huge, other| is_huge.select(z.re().constant(huge), z.re().constant(other));
    let factor = choose(0.25, 1.0);
    let (x, y) = (z.re() * factor, z.im() * factor);
    [x, sqrt((-x + 1.0).with_imag(-y)), sqrt((x + 1.0).with_imag(y)), choose(2.0 * LN_2, 0.0)]
}

fn asinh_plus<'b>(x: Term<'b>, lacking: Term<'b>) -> Term<'b> {
    x.unary(Asinh) + lacking.binary(CopySign, x)
}

pub fn asin(z: Term) -> Term {
    let [x, below, above, lacking] = roots_around_one(z);
    let re = x.binary(Atan2, below.re() * above.re() - below.im() * above.im());
    re.with_imag(asinh_plus(below.re() * above.im() - below.im() * above.re(), lacking))
}

pub fn acos(z: Term) -> Term {
    let [_, below, above, lacking] = roots_around_one(z);
    let re = below.re().binary(Atan2, above.re()) * 2.0;
    re.with_imag(asinh_plus(above.re() * below.im() - above.im() * below.re(), lacking))
}

pub fn asinh(z: Term) -> Term {
    over_i(asin(times_i(z)))
}

pub fn acosh(z: Term) -> Term {
    let angle = acos(z);
    angle.im().unary(Abs).with_imag(angle.re().binary(CopySign, z.im()))
}

pub fn atanh(z: Term) -> Term {
    let (x, y) = (z.re().unary(Abs), z.im());
    let gap = -x + 1.0;
    let distance = gap.binary(Hypot, y);
    // Beside the pole at 1, the quotient would overflow.
    let beside_pole = (-distance.unary(Log) + LN_2) * 0.5;
    let elsewhere = (x / distance / distance * 4.0).unary(Log1p) * 0.25;
    let re = distance.binary(Less, (-SHIFT).exp2()).select(beside_pole, elsewhere);
    re.binary(CopySign, z.re()).with_imag(y.binary(Atan2, (gap * (x + 1.0) - y * y) * 0.5) * 0.5)
}

pub fn atan(z: Term) -> Term {
    over_i(atanh(times_i(z)))
}
