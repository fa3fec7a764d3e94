//! Formulas for real numbers. Some hold for complex ones too.

use crate::{DType, Op::*, Term};

pub fn identity(a: Term) -> Term {
    a
}

pub fn square(a: Term) -> Term {
    a * a
}

pub fn reciprocal(a: Term) -> Term {
    a.constant(1.0) / a
}

/// `a` to a power known when the kernel is written, by repeated squaring.
pub fn integer_power(a: Term, exponent: i32) -> Term {
    let wide = a.cast(a.dtype().computed());
    let (mut base, mut bits, mut product) = (wide, exponent.unsigned_abs(), None);
    while bits > 0 {
        if bits & 1 == 1 {
            product = Some(product.map_or(base, |product| product * base));
        }
        base = base * base;
        bits >>= 1;
    }
    let product = product.unwrap_or_else(|| wide.constant(1.0));
    if exponent < 0 { reciprocal(product) } else { product }.cast(a.dtype())
}

/// `a` as a single float that rounds to the same number of the dtype `half` as `a` itself.
pub fn before_half(a: Term, half: DType) -> Term {
    // An integer that a single float rounds is far beyond the largest `HFloat`.
    if DType::SFloat.holds(a.dtype()) || (a.dtype().is_integer() && half == DType::HFloat) {
        return a.cast(DType::SFloat);
    }
    let mut double = a.cast(DType::DFloat);
    if !DType::DFloat.holds(a.dtype()) {
        // The 11 bits that a double may lack are rounded to odd too.
        let odd = (a | ((a & 2047.0) + 2047.0)) & !a.constant(2047.0);
        double = double.unary(Abs).binary(Less, 2f64.powi(53)).select(double, odd.cast(DType::DFloat));
    }
    double.unary(RoundToOdd).cast(DType::SFloat)
}

pub fn sign(a: Term) -> Term {
    let zero_or_nan = a.binary(Equal, 0.0).select(a.constant(0.0), a);
    a.binary(Greater, 0.0).select(a.constant(1.0), a.binary(Less, 0.0).select(a.constant(-1.0), zero_or_nan))
}

pub fn maximum_or_nan<'b>(a: Term<'b>, b: Term<'b>) -> Term<'b> {
    (a.binary(GreaterOrEqual, b) | a.binary(NotEqual, a)).select(a, b)
}

pub fn minimum_or_nan<'b>(a: Term<'b>, b: Term<'b>) -> Term<'b> {
    (a.binary(LessOrEqual, b) | a.binary(NotEqual, a)).select(a, b)
}

pub fn fraction(a: Term) -> Term {
    is_infinite(a).select(a.constant(0.0), a - a.unary(Trunc)).binary(CopySign, a)
}

/// Equal to within two units of rounding of the sum of the magnitudes.
pub fn nearly_equal<'b>(a: Term<'b>, b: Term<'b>) -> Term<'b> {
    let epsilon = match a.dtype().real() {
        DType::SFloat => f32::EPSILON.into(),
        DType::DFloat => f64::EPSILON,
        _ => return a.binary(Equal, b),
    };
    // The sum itself may overflow.
    (a - b).unary(Abs).binary(LessOrEqual, a.unary(Abs) * (2.0 * epsilon) + b.unary(Abs) * (2.0 * epsilon))
}

pub fn is_infinite(a: Term) -> Term {
    is_positive_infinity(a.unary(Abs))
}

pub fn is_finite(a: Term) -> Term {
    a.unary(Abs).binary(Less, f64::INFINITY)
}

pub fn is_positive_infinity(a: Term) -> Term {
    a.binary(Equal, f64::INFINITY)
}

pub fn is_negative_infinity(a: Term) -> Term {
    a.binary(Equal, f64::NEG_INFINITY)
}

pub fn sign_bit(a: Term) -> Term {
    a.constant(1.0).binary(CopySign, a).binary(Less, 0.0)
}

pub fn sinc(a: Term) -> Term {
    a.binary(Equal, 0.0).select(a.constant(1.0), a.unary(Sin) / a)
}
