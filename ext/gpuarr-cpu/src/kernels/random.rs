//! The counter-based generator.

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
