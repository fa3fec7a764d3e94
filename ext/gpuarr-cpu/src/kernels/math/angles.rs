//! The inverse trigonometric functions at either precision. A loop over them vectorizes.
//!
//! Each reduces its argument to at most a half. The terms are minimax fits of `(f(z) - z) / z^3` in `z^2` on that range.

macro_rules! define {
    ($module:ident: $t:ident, $atan_terms:expr, $asin_terms:expr) => {
        pub mod $module {
            use std::hint::select_unpredictable as select;

            use super::super::power::$module::{add, in_parts, sum};

            /// Small multiples of the first part are exact.
            const EIGHTH_TURN: [$t; 2] = in_parts(std::f64::consts::FRAC_PI_4, 3.061616997868383e-17, 2);
            const SMALLEST: $t = $t::MIN_POSITIVE / $t::EPSILON / $t::EPSILON;

            /// Some eighths of a turn, plus a smaller angle and a far smaller one.
            #[inline(always)]
            fn turned(eighths: $t, angle: $t, rest: $t) -> $t {
                let (total, total_rest) = add(eighths * EIGHTH_TURN[0], angle);
                total + (eighths.mul_add(EIGHTH_TURN[1], total_rest) + rest)
            }

            /// Whether a quotient with `x` in it has a rounding error that is a normal number.
            #[inline(always)]
            pub fn divides_safely(x: $t) -> bool {
                (x.abs() < 1.0 / SMALLEST) & ((x.abs() > SMALLEST) | (x == 0.0))
            }

            #[inline(always)]
            pub fn atan2(y: $t, x: $t) -> $t {
                let steep = y.abs() > x.abs();
                let (long, short) = (select(steep, y.abs(), x.abs()), select(steep, x.abs(), y.abs()));
                // Near the diagonal the angle is measured from there, and then the difference is exact.
                let diagonal = 2.0 * short > long;
                let rise = short - select(diagonal, long, 0.0);
                let (run, run_rest) = add(select(long == 0.0, 1.0, long), select(diagonal, short, 0.0));
                let (rise, eighths) = (select(steep, -rise, rise), select(diagonal, 1.0, select(steep, 2.0, 0.0)));
                let (rise, eighths) = if x.is_sign_negative() { (-rise, 4.0 - eighths) } else { (rise, eighths) };
                let inverse = 1.0 / run;
                let z = rise * inverse;
                let z_rest = z.mul_add(-run_rest, z.mul_add(-run, rise)) * inverse;
                let rest = (z * z).mul_add(z.mul_add(sum(z * z, $atan_terms), -z_rest), z_rest);
                turned(eighths, z, rest).copysign(y)
            }

            #[inline(always)]
            pub fn atan(x: $t) -> $t {
                atan2(select(x.abs() > 1e20, 1e20, x.abs()), 1.0).copysign(x)
            }

            /// The arcsine of `|x|` up to a half, and past that minus its arccosine; in two parts.
            #[inline(always)]
            fn arc(x: $t) -> ($t, $t) {
                let near = x.abs() <= 0.5;
                let square = select(near, x * x, x.abs().mul_add(-0.5, 0.5));
                let root = square.sqrt();
                let root_rest = root.mul_add(root, -square) / (root + $t::MIN_POSITIVE);
                let z = select(near, x.abs(), -2.0 * root);
                (z, (z * square).mul_add(sum(square, $asin_terms), select(near, 0.0, root_rest)))
            }

            #[inline(always)]
            pub fn asin(x: $t) -> $t {
                let (angle, rest) = arc(x);
                turned(select(x.abs() <= 0.5, 0.0, 2.0), angle, rest).copysign(x)
            }

            #[inline(always)]
            pub fn acos(x: $t) -> $t {
                let ((angle, rest), sign) = (arc(x), (1.0 as $t).copysign(-x));
                turned(select(x.abs() <= 0.5, 2.0, sign.mul_add(2.0, 2.0)), sign * angle, sign * rest)
            }
        }
    };
}

define!(
    single: f32,
    [-0.33333328, 0.199995, -0.14272252, 0.10942371, -0.0798913, 0.038792018],
    [0.1666666, 0.07500511, 0.044515718, 0.031817622, 0.014402566, 0.037565257]
);
define!(
    double: f64,
    [
        -0.33333333333332993, 0.19999999999905513, -0.1428571427658137, 0.11111110667536438, -0.09090896429870213,
        0.07692076637708077, -0.06663836878993709, 0.058584671501322204, -0.05122715899433753, 0.04188401839246222,
        -0.02746404067539326, 0.010136341441831549,
    ],
    [
        0.1666666666666538, 0.0750000000034318, 0.04464285682341259, 0.03038195933302744, 0.02237175349970466,
        0.017359771248566948, 0.013884598701400143, 0.012173269377613998, 0.006510925701286399, 0.019573641395497065,
        -0.01629356945457759, 0.03195856778226448,
    ]
);
