//! Roots, and the parts of a float, at either precision. A loop over them vectorizes.

macro_rules! define {
    ($module:ident: $t:ident, $bits:ident, $squarable:expr, $root_rounds:literal) => {
        pub mod $module {
            use std::hint::select_unpredictable as select;

            use super::super::power::$module::{FRACTION_BITS, ROUNDER, multiply, split};

            const ONE: $bits = (1.0 as $t).to_bits();
            /// 2 to this power, or to any of a smaller size, is a normal number.
            pub const LARGEST_SHIFT: $t = (1 - $t::MIN_EXP) as $t;

            #[inline(always)]
            fn is_ordinary(x: $t) -> bool {
                (x != 0.0) & (x.abs() < $t::INFINITY)
            }

            /// Whether the square of `size` and its rounding error are both normal numbers, or zero.
            #[inline(always)]
            pub fn squares_safely(size: $t) -> bool {
                (size < $squarable.end) & ((size > $squarable.start) | (size == 0.0))
            }

            /// The plain root, corrected by one Newton step on its exact residual.
            #[inline(always)]
            pub fn hypot(a: $t, b: $t) -> $t {
                let (long, short) = (select(a.abs() > b.abs(), a, b), select(a.abs() > b.abs(), b, a));
                let root = long.mul_add(long, short * short).sqrt();
                let ((square, square_rest), (long_square, long_rest)) = (multiply(root, root), multiply(long, long));
                let excess = short.mul_add(-short, square - long_square) + (square_rest - long_rest);
                select(root == 0.0, root, root - excess / (2.0 * root))
            }

            /// Refines the root's reciprocal, which takes no division, and ends with a Newton step on the root.
            #[inline(always)]
            pub fn cbrt(x: $t) -> $t {
                const LIFT: $t = (1 << 24) as $t;
                const LOW_BITS: u32 = $bits::BITS - 32;
                let tiny = x.abs() < 1e-25;
                let size = x.abs() * select(tiny, LIFT * LIFT * LIFT, 1.0);
                // A float's bits are nearly its logarithm, so this is within 4%.
                let third = $bits::from((size.to_bits() >> LOW_BITS) as u32 / 3) << LOW_BITS;
                let mut inverse = $t::from_bits(ONE + ONE / 3 - (1 << FRACTION_BITS) / 15 - third);
                for _ in 0..$root_rounds {
                    let miss = (size * inverse).mul_add(-inverse * inverse, 1.0);
                    let series = miss.mul_add(miss.mul_add(14.0 / 81.0, 2.0 / 9.0), 1.0 / 3.0);
                    inverse = (inverse * miss).mul_add(series, inverse);
                }
                let root = size * (inverse * inverse);
                let (square, square_rest) = multiply(root, root);
                let residual = square_rest.mul_add(-root, square.mul_add(-root, size));
                let root = residual.mul_add(inverse * inverse * (1.0 / 3.0), root);
                select(is_ordinary(x), (root * select(tiny, 1.0 / LIFT, 1.0)).copysign(x), x)
            }

            #[inline(always)]
            pub fn ldexp(x: $t, power: $t) -> $t {
                x * $t::from_bits(ONE.wrapping_add((power.trunc() + ROUNDER).to_bits() << FRACTION_BITS))
            }

            #[inline(always)]
            pub fn mantissa(x: $t) -> $t {
                let (factor, _) = split(x.abs());
                select(is_ordinary(x), select(factor < 1.0, factor, 0.5 * factor).copysign(x), x)
            }

            #[inline(always)]
            pub fn exponent(x: $t) -> $t {
                let (factor, power) = split(x.abs());
                select(is_ordinary(x), select(factor < 1.0, power, power + 1.0), 0.0)
            }
        }
    };
}

define!(single: f32, u32, (1e-14..1e19), 1);
define!(double: f64, u64, (1e-130..1e150), 2);
