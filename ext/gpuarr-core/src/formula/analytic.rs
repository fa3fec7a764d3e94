//! Elementary functions of a complex argument, on the principal branches.
//!
//! The inverse functions use Kahan's products of square roots, which stay accurate near 0 and the branch points.

use std::f64::consts::{LN_2, LN_10, LOG2_E, LOG10_E};

use super::complex::{abs, arg, times_i};
use crate::{Op::*, Term};

fn scale(z: Term, factor: f64) -> Term {
    (z.re() * factor).with_imag(z.im() * factor)
}

fn over_i(z: Term) -> Term {
    z.im().with_imag(-z.re())
}

fn polar<'b>(radius: Term<'b>, angle: Term<'b>) -> Term<'b> {
    // An infinite radius on the real axis has no imaginary part.
    (radius * angle.unary(Cos)).with_imag(angle.binary(Equal, 0.0).select(angle, radius * angle.unary(Sin)))
}

pub fn sqrt(z: Term) -> Term {
    let (x, y) = (z.re(), z.im());
    let major = (abs(scale(z, 0.5)) + x.unary(Abs) * 0.5).unary(Sqrt);
    let minor = major.binary(Equal, 0.0).select(major, y.unary(Abs) * 0.5 / major);
    let right = x.binary(GreaterOrEqual, 0.0);
    right.select(major, minor).with_imag(right.select(minor, major).binary(CopySign, y))
}

pub fn cbrt(z: Term) -> Term {
    polar(abs(z).unary(Cbrt), arg(z) / 3.0)
}

pub fn exp(z: Term) -> Term {
    polar(z.re().unary(Exp), z.im())
}

pub fn exp2(z: Term) -> Term {
    polar(z.re().unary(Exp2), z.im() * LN_2)
}

pub fn exp10(z: Term) -> Term {
    polar(z.re().unary(Exp10), z.im() * LN_10)
}

pub fn log(z: Term) -> Term {
    abs(z).unary(Log).with_imag(arg(z))
}

pub fn log2(z: Term) -> Term {
    scale(log(z), LOG2_E)
}

pub fn log10(z: Term) -> Term {
    scale(log(z), LOG10_E)
}

pub fn sinh(z: Term) -> Term {
    (z.re().unary(Sinh) * z.im().unary(Cos)).with_imag(z.re().unary(Cosh) * z.im().unary(Sin))
}

pub fn cosh(z: Term) -> Term {
    (z.re().unary(Cosh) * z.im().unary(Cos)).with_imag(z.re().unary(Sinh) * z.im().unary(Sin))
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

/// The square roots of `1 - z` and `1 + z`, keeping the sign of a zero imaginary part.
fn roots_around_one(z: Term) -> (Term, Term) {
    (sqrt((-z.re() + 1.0).with_imag(-z.im())), sqrt((z.re() + 1.0).with_imag(z.im())))
}

pub fn asin(z: Term) -> Term {
    let (below, above) = roots_around_one(z);
    let re = z.re().binary(Atan2, below.re() * above.re() - below.im() * above.im());
    re.with_imag((below.re() * above.im() - below.im() * above.re()).unary(Asinh))
}

pub fn acos(z: Term) -> Term {
    let (below, above) = roots_around_one(z);
    let re = below.re().binary(Atan2, above.re()) * 2.0;
    re.with_imag((above.re() * below.im() - above.im() * below.re()).unary(Asinh))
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
    let re = (x / distance / distance * 4.0).unary(Log1p) * 0.25;
    re.binary(CopySign, z.re()).with_imag((y * 2.0).binary(Atan2, gap * (x + 1.0) - y * y) * 0.5)
}

pub fn atan(z: Term) -> Term {
    over_i(atanh(times_i(z)))
}
