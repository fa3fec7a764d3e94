//! Logarithms, and the hyperbolic functions and their inverses, at either precision. A loop over them vectorizes.

macro_rules! define {
    ($module:ident: $t:ident, $bits:ident) => {
        pub mod $module {
            use std::f64::consts as exact;
            use std::hint::select_unpredictable as select;
            use std::$t::consts::{LN_2, LOG2_E};

            use super::super::power::$module::{
                EXP_SERIES, FRACTION_BITS, LN_2_REST, LOG_SERIES, ROUNDER, add, in_parts, multiply, split, sum,
            };

            /// Up to here, half of `e` to a power and half of its reciprocal are both normal numbers.
            pub const LARGEST_EXPONENT: $t = ($t::MAX_EXP - 3) as $t * LN_2;

            /// Splits `x` into a multiple of `ln(2)`, whose factor is shifted to where an exponent lies, and what is
            /// left, with that one's error.
            #[inline(always)]
            fn reduce(x: $t) -> ($bits, $t, $t) {
                let rounded = x.mul_add(LOG2_E, ROUNDER);
                let power = rounded - ROUNDER;
                (rounded.to_bits() << FRACTION_BITS, power.mul_add(-LN_2, x), power * -LN_2_REST)
            }

            #[inline(always)]
            fn shifted(x: $t, shift: $bits) -> $t {
                $t::from_bits(x.to_bits().wrapping_add(shift))
            }

            #[inline(always)]
            pub fn expm1(x: $t) -> $t {
                let (shift, r, r_rest) = reduce(select(x < -40.0, -40.0, x));
                // The two leading terms come last, so that the others' rounding errors are small beside them.
                let [second, third, rest @ ..] = EXP_SERIES;
                let (scale, series) = (shifted(1.0, shift), r.mul_add(r.mul_add(sum(r, rest), third), second));
                let (whole, whole_rest) = add(scale, -1.0);
                let (linear, linear_rest) = add(whole, scale * r);
                let rest = (scale * r_rest).mul_add((r * r).mul_add(series, 1.0 + r), linear_rest + whole_rest);
                (linear + (scale * (r * r)).mul_add(series, rest)).copysign(x)
            }

            /// `(e^|x| + sign * e^-|x|) / 2`, from the even and the odd terms of one series.
            #[inline(always)]
            fn hyperbolic(x: $t, sign: $t) -> $t {
                let (shift, r, r_rest) = reduce(x.abs());
                let (rising, falling) = (shifted(0.5, shift), shifted(0.5 * sign, shift.wrapping_neg()));
                let (r, mut halves) = (r + r_rest, [0.0; 2]);
                for (index, terms) in EXP_SERIES.as_chunks::<2>().0.iter().rev().enumerate() {
                    let next = |half: usize| (r * r).mul_add(halves[half], terms[half]);
                    halves = if index == 0 { *terms } else { [next(0), next(1)] };
                }
                let (even, odd) = (rising + falling, rising - falling);
                even + odd.mul_add(r, (r * r) * even.mul_add(halves[0], odd * r * halves[1]))
            }

            #[inline(always)]
            pub fn sinh(x: $t) -> $t {
                hyperbolic(x, -1.0).copysign(x)
            }

            #[inline(always)]
            pub fn cosh(x: $t) -> $t {
                hyperbolic(x, 1.0)
            }

            /// The logarithm of `x`, to a base in which 2 and `e` have the given ones, plus a small natural one.
            ///
            /// With `f = factor - 1`, the leading term `2z` of the series is `f - fz`, which leaves rounding to the
            /// small terms.
            #[inline(always)]
            fn logarithm(x: $t, extra: $t, of_two: [$t; 2], of_e: [$t; 2]) -> $t {
                let (factor, power) = split(x);
                let f = factor - 1.0;
                let z = f / (factor + 1.0);
                let tail = z * z * (z * z).mul_add(sum(z * z, LOG_SERIES), 2.0 / 3.0);
                let bend = (-0.5 * f).mul_add(f, z.mul_add((0.5 * f).mul_add(f, tail), extra));
                let (part, part_rest) = multiply(f, of_e[0]);
                let (linear, rest) = add(power * of_two[0], part);
                let rest = if of_two[1] == 0.0 { rest } else { power.mul_add(of_two[1], rest) };
                let rest = if of_e[1] == 0.0 { rest } else { rest + (f + bend).mul_add(of_e[1], part_rest) };
                let special = select(x == 0.0, $t::NEG_INFINITY, select(x < 0.0, $t::NAN, x));
                select((x > 0.0) & (x < $t::INFINITY), linear + bend.mul_add(of_e[0], rest), special)
            }

            /// Leaves room in a constant for its product with any exponent to be exact.
            const EXPONENT_BITS: u32 = $bits::BITS - $t::MANTISSA_DIGITS;
            const NATURAL: [$t; 2] = in_parts(exact::LN_2, 2.3190468138462996e-17, EXPONENT_BITS);

            #[inline(always)]
            pub fn log(x: $t) -> $t {
                logarithm(x, -0.0, NATURAL, [1.0, 0.0])
            }

            #[inline(always)]
            pub fn log2(x: $t) -> $t {
                logarithm(x, -0.0, [1.0, 0.0], const { in_parts(exact::LOG2_E, 2.0355273740931033e-17, 0) })
            }

            #[inline(always)]
            pub fn log10(x: $t) -> $t {
                let of_two = const { in_parts(exact::LOG10_2, -2.8037281277851704e-18, EXPONENT_BITS) };
                logarithm(x, -0.0, of_two, const { in_parts(exact::LOG10_E, 1.098319650216765e-17, 0) })
            }

            /// `ln(1 + a + b)`, with what rounding takes from the sum put back.
            #[inline(always)]
            fn log_of_sum(a: $t, b: $t) -> $t {
                let total = 1.0 + (a + b);
                logarithm(total, (a - (total - 1.0) + b) / total, NATURAL, [1.0, 0.0])
            }

            #[inline(always)]
            pub fn log1p(x: $t) -> $t {
                log_of_sum(x, -0.0).copysign(x)
            }

            #[inline(always)]
            pub fn asinh(x: $t) -> $t {
                log_of_sum(x.abs(), x * x / (1.0 + x.mul_add(x, 1.0).sqrt())).copysign(x)
            }

            #[inline(always)]
            pub fn acosh(x: $t) -> $t {
                select(x < 1.0, $t::NAN, log_of_sum(x.mul_add(x, -1.0).sqrt(), x - 1.0))
            }

            #[inline(always)]
            pub fn atanh(x: $t) -> $t {
                let twice = 2.0 * x.abs();
                let log = log_of_sum(twice, twice * x.abs() / (1.0 - x.abs()));
                select(twice > 2.0, $t::NAN, (0.5 * log).copysign(x))
            }
        }
    };
}

define!(single: f32, u32);
define!(double: f64, u64);
