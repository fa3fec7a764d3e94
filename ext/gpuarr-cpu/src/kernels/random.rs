//! The counter-based generator, and the two functions that turn its uniforms into normals.

use std::f64::consts::{LN_2, TAU};

const MULTIPLIER: u64 = 0xD256_D193;
const KEY_STEP: u64 = 0x9E37_79B9;
const ROUNDS: u64 = 10;

/// Philox2x32-10. The words stay in 64-bit lanes, whose high halves may hold anything, so that a vector round is one
/// multiplication and no shuffle.
#[inline(always)]
pub fn philox(counter: u64, key: u64) -> u64 {
    let (mut low, mut high) = (counter, counter >> 32);
    for round in 0..ROUNDS {
        let product = u64::from(low as u32) * MULTIPLIER;
        (low, high) = ((product >> 32) ^ key.wrapping_add(round * KEY_STEP) ^ high, product);
    }
    u64::from(low as u32) | high << 32
}

/// The series of `sin(TAU * x) / x`, in powers of `x * x`.
const SINE: [f64; 11] = {
    let (mut terms, mut k) = ([TAU; 11], 1);
    while k < terms.len() {
        terms[k] = -terms[k - 1] * TAU * TAU / (2 * k * (2 * k + 1)) as f64;
        k += 1;
    }
    terms
};

/// Series with no branches, as in `kernels/random.cuh`. The op table gives their ranges.
pub trait Polar {
    fn radius(self) -> Self;
    fn cos_of_turns(self) -> Self;
}

macro_rules! polar {
    ($float:ident, $bits:ident, $log_terms:literal, $sine_terms:literal) => {
        impl Polar for $float {
            #[inline(always)]
            fn radius(self) -> $float {
                const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
                const LOW_BITS: u32 = $bits::BITS - 32;
                let above = self.to_bits().wrapping_sub(std::$float::consts::FRAC_1_SQRT_2.to_bits());
                let power = (above >> LOW_BITS) as i32 >> (FRACTION_BITS - LOW_BITS);
                let near_one = $float::from_bits(self.to_bits().wrapping_sub(above >> FRACTION_BITS << FRACTION_BITS));
                // log(x) is 2 atanh((x - 1) / (x + 1)).
                let ratio = (1.0 - near_one) / (1.0 + near_one);
                let term = |k: usize| 4.0 / (2 * k + 1) as $float;
                let series = (0..$log_terms - 1).rfold(term($log_terms - 1), |sum, k| sum * (ratio * ratio) + term(k));
                (ratio * series - power as $float * (2.0 * LN_2) as $float).sqrt()
            }

            #[inline(always)]
            fn cos_of_turns(self) -> $float {
                let (turns, term) = (0.25 - self.abs(), |k: usize| SINE[k] as $float);
                (0..$sine_terms - 1).rfold(term($sine_terms - 1), |sum, k| sum * (turns * turns) + term(k)) * turns
            }
        }
    };
}

polar!(f32, u32, 5, 6);
polar!(f64, u64, 10, 11);
