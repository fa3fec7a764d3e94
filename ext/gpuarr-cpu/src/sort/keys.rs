//! The one-to-one map from an element's bits to a signed integer that sorts as the element should.

use bytemuck::Pod;
use gpuarr_core::DType;

/// The bits of an element, or its key, as a signed integer.
pub trait Bits: Pod + Ord + Into<i64> + Send + Sync {
    fn wrap(value: i64) -> Self;
    /// `self` with the bits of `mask` flipped if it is negative.
    fn mirror(self, mask: Self) -> Self;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
}

macro_rules! bits {
    ($($t:ty),+) => {$(
        impl Bits for $t {
            #[inline(always)]
            fn wrap(value: i64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn mirror(self, mask: Self) -> Self {
                self ^ (self >> (Self::BITS - 1) & mask)
            }
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
        }
    )+};
}

bits!(i8, i16, i32, i64);

/// Negative floats are mirrored. All keys then move down until minus infinity is the lowest, which wraps the NaNs that
/// have a sign round to the top. Unsigned integers move down by half their range.
#[derive(Clone, Copy)]
pub struct Coding<B> {
    mirrored: B,
    shift: B,
    /// The lowest key of a NaN, or the highest of all keys.
    first_nan: B,
    /// The keys of minus and plus zero, which are equal for integers.
    zeros: [B; 2],
}

impl<B: Bits> Coding<B> {
    pub fn of(dtype: DType) -> Coding<B> {
        let highest = i64::MAX >> (64 - 8 * size_of::<B>());
        let fraction = match dtype {
            DType::SFloat => (1 << (f32::MANTISSA_DIGITS - 1)) - 1,
            DType::DFloat => (1 << (f64::MANTISSA_DIGITS - 1)) - 1,
            _ => 0,
        };
        let (mirrored, shift, first_nan, zeros) = match dtype {
            _ if dtype.is_float() => (highest, fraction, highest - 2 * fraction + 1, [-1 - fraction, -fraction]),
            _ if dtype.is_signed() => (0, 0, highest, [0; 2]),
            _ => (0, !highest, highest, [0; 2]),
        };
        let [mirrored, shift, first_nan] = [mirrored, shift, first_nan].map(B::wrap);
        Coding { mirrored, shift, first_nan, zeros: zeros.map(B::wrap) }
    }

    #[inline(always)]
    pub fn encode(self, bits: B) -> B {
        bits.mirror(self.mirrored).minus(self.shift)
    }

    #[inline(always)]
    pub fn decode(self, key: B) -> B {
        key.plus(self.shift).mirror(self.mirrored)
    }

    /// A key that is the same for both zeros, and for all NaNs.
    #[inline(always)]
    pub fn rank(self, bits: B) -> i64 {
        let key = self.encode(bits).min(self.first_nan);
        if key == self.zeros[0] { self.zeros[1].into() } else { key.into() }
    }
}
