//! Complex arithmetic, from the parts.

use crate::{Op::*, Term};

/// Ops that treat the two parts alike, and tests that combine the answers for the two.
macro_rules! by_parts {
    ($($name:ident($a:ident $(, $b:ident)?) = $op:ident, $combine:ident;)+) => {$(
        pub fn $name<'b>($a: Term<'b> $(, $b: Term<'b>)?) -> Term<'b> {
            let apply = |part: fn(Term<'b>) -> Term<'b>| by_parts!(@apply $op, part, $a $(, $b)?);
            by_parts!(@combine $combine, apply(Term::re), apply(Term::im))
        }
    )+};
    (@apply $op:ident, $part:ident, $a:ident) => { $part($a).unary($op) };
    (@apply $op:ident, $part:ident, $a:ident, $b:ident) => { $part($a).binary($op, $part($b)) };
    (@combine each, $re:expr, $im:expr) => { $re.with_imag($im) };
    (@combine both, $re:expr, $im:expr) => { $re & $im };
    (@combine either, $re:expr, $im:expr) => { $re | $im };
}

by_parts! {
    add(a, b) = Add, each;
    subtract(a, b) = Subtract, each;
    copysign(a, b) = CopySign, each;
    negate(a) = Negate, each;
    sign(a) = Sign, each;
    floor(a) = Floor, each;
    ceil(a) = Ceil, each;
    trunc(a) = Trunc, each;
    round(a) = Round, each;
    rint(a) = Rint, each;
    equal(a, b) = Equal, both;
    is_finite(a) = IsFinite, both;
    not_equal(a, b) = NotEqual, either;
    is_nan(a) = IsNan, either;
    is_infinite(a) = IsInfinite, either;
    is_positive_infinity(a) = IsPositiveInfinity, either;
    is_negative_infinity(a) = IsNegativeInfinity, either;
}

pub fn multiply<'b>(a: Term<'b>, b: Term<'b>) -> Term<'b> {
    (a.re() * b.re() - a.im() * b.im()).with_imag(a.re() * b.im() + a.im() * b.re())
}

/// Smith's method: dividing through by the larger part of `b` keeps its square from overflowing.
///
/// Its two sums could still overflow, or lose digits among the subnormals, so both numbers are first scaled by one power
/// of two. Halving rounds a subnormal, but only beside a number so large that the quotient is out of range anyway.
pub fn divide<'b>(a: Term<'b>, b: Term<'b>) -> Term<'b> {
    let sizes = [b.re(), b.im()].map(|part| part.unary(Abs));
    let wide = sizes[0].binary(GreaterOrEqual, sizes[1]);
    let size = a.re().unary(Abs) + a.im().unary(Abs) + (sizes[0] + sizes[1]);
    let factor = size.binary(Less, 2f64.powi(64)).select(size.constant(2f64.powi(60)), size.constant(0.5));
    let (large, small) = (wide.select(b.re(), b.im()), wide.select(b.im(), b.re()));
    let (along, across) = (wide.select(a.re(), a.im()) * factor, wide.select(a.im(), a.re()) * factor);
    let ratio = small / large;
    let scale = large * factor + small * factor * ratio;
    let turned = along * ratio;
    ((along + across * ratio) / scale).with_imag(wide.select(across - turned, turned - across) / scale)
}

pub fn power<'b>(a: Term<'b>, b: Term<'b>) -> Term<'b> {
    let vanishes = a.binary(Equal, 0.0) & b.re().binary(Greater, 0.0);
    b.binary(Equal, 0.0).select(a.constant(1.0), vanishes.select(a.constant(0.0), (b * a.unary(Log)).unary(Exp)))
}

pub fn abs(a: Term) -> Term {
    a.re().binary(Hypot, a.im())
}

pub fn norm(a: Term) -> Term {
    a.re() * a.re() + a.im() * a.im()
}

pub fn arg(a: Term) -> Term {
    a.im().binary(Atan2, a.re())
}

pub fn real(a: Term) -> Term {
    a.re()
}

pub fn imag(a: Term) -> Term {
    a.im()
}

pub fn conjugate(a: Term) -> Term {
    a.re().with_imag(-a.im())
}

pub fn times_i(a: Term) -> Term {
    (-a.im()).with_imag(a.re())
}

pub fn set_real<'b>(a: Term<'b>, b: Term<'b>) -> Term<'b> {
    b.re().with_imag(a.im())
}

pub fn set_imag<'b>(a: Term<'b>, b: Term<'b>) -> Term<'b> {
    a.re().with_imag(b.re())
}
