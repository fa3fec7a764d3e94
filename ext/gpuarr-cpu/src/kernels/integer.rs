//! Integer ops that the hardware lacks or traps on.

use super::{Kernel, SECOND, sliced};

pub trait Integer: Copy {
    fn quotient(self, divisor: Self) -> Self;
    fn remainder(self, divisor: Self) -> Self;
    fn power(self, exponent: Self) -> Self;
    fn shift_left(self, count: Self) -> Self;
    fn shift_right(self, count: Self) -> Self;
}

/// Vectors cannot divide integers, but a float with room to spare gives the same quotient once it is truncated.
macro_rules! quotient {
    ($a:ident / $b:ident as $t:ty) => {
        $a.wrapping_div($b)
    };
    ($a:ident / $b:ident as $t:ty, $float:ty) => {{
        // Adding this leaves a small integer in the low bits, where a cast would check its range lane by lane.
        const ALIGNER: $float = 1.5 / <$float>::EPSILON;
        ((<$float>::from($a) / <$float>::from($b)).trunc() + ALIGNER).to_bits() as $t
    }};
}

macro_rules! integers {
    ($($t:ty $(: $float:ty)?),+) => {$(
        impl Integer for $t {
            #[inline(always)]
            fn quotient(self, divisor: $t) -> $t {
                if divisor == 0 { 0 } else { quotient!(self / divisor as $t $(, $float)?) }
            }

            #[inline(always)]
            fn remainder(self, divisor: $t) -> $t {
                if divisor == 0 { 0 } else { self.wrapping_sub(self.quotient(divisor).wrapping_mul(divisor)) }
            }

            #[inline(always)]
            fn power(self, exponent: $t) -> $t {
                if i128::from(exponent) < 0 && i128::from(self).abs() != 1 {
                    return 0;
                }
                // Only the lowest bit of an exponent matters to 1 and -1, so a negative one may be read as unsigned.
                let (mut base, mut bits, mut product) = (self, exponent as u64, 1 as $t);
                while bits > 0 {
                    product = product.wrapping_mul(if bits & 1 == 1 { base } else { 1 });
                    base = base.wrapping_mul(base);
                    bits >>= 1;
                }
                product
            }

            #[inline(always)]
            fn shift_left(self, count: $t) -> $t {
                if (0..<$t>::BITS as $t).contains(&count) { self << count } else { 0 }
            }

            #[inline(always)]
            fn shift_right(self, count: $t) -> $t {
                if (0..<$t>::BITS as $t).contains(&count) { self >> count } else { self >> (<$t>::BITS - 1) >> 1 }
            }
        }
    )+};
}

integers!(i8: f32, u8: f32, i16: f32, u16: f32, i32: f64, u32: f64, i64, u64);

/// Division by one positive number as a multiplication and two shifts, after Granlund and Montgomery.
#[derive(Clone, Copy)]
struct Reciprocal {
    multiplier: u64,
    shifts: (u32, u32),
}

impl Reciprocal {
    fn of(divisor: u64) -> Reciprocal {
        let bits = u64::BITS - (divisor - 1).leading_zeros();
        let excess = (1u128 << bits) - u128::from(divisor);
        let multiplier = ((excess << 64) / u128::from(divisor)) as u64 + 1;
        Reciprocal { multiplier, shifts: (bits.min(1), bits.saturating_sub(1)) }
    }

    #[inline(always)]
    fn divide(self, dividend: u64) -> u64 {
        let high = ((u128::from(self.multiplier) * u128::from(dividend)) >> 64) as u64;
        (high + ((dividend - high) >> self.shifts.0)) >> self.shifts.1
    }
}

/// Quotients or remainders of 64-bit integers by a uniform divisor.
pub fn by_uniform(signed: bool, remainder: bool) -> Kernel {
    match (signed, remainder) {
        (false, false) => divide_words::<false, false>(),
        (false, true) => divide_words::<false, true>(),
        (true, false) => divide_words::<true, false>(),
        (true, true) => divide_words::<true, true>(),
    }
}

fn divide_words<const SIGNED: bool, const REMAINDER: bool>() -> Kernel {
    sliced::<SECOND, u64, u64, u64, ()>(
        #[inline(always)]
        |to, dividends, divisor, _| {
            let sign = |value: u64| if SIGNED { (value as i64 >> 63) as u64 } else { 0 };
            let times = |value: u64, sign: u64| (value ^ sign).wrapping_sub(sign);
            let divisor = divisor[0];
            if divisor == 0 {
                return to.fill(0);
            }
            let reciprocal = Reciprocal::of(times(divisor, sign(divisor)));
            for (to, &dividend) in to.iter_mut().zip(dividends) {
                let quotient = times(reciprocal.divide(times(dividend, sign(dividend))), sign(dividend ^ divisor));
                *to = if REMAINDER { dividend.wrapping_sub(quotient.wrapping_mul(divisor)) } else { quotient };
            }
        },
    )
}
