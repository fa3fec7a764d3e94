//! Single values: [`Number`] as Ruby sees one, [`Scalar`] as an array stores one.

use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

use crate::{DType, with_dtype};

/// A value of no particular dtype.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Float(f64),
    Complex(f64, f64),
}

impl Number {
    /// The real and imaginary parts.
    #[inline]
    pub fn parts(self) -> (f64, f64) {
        match self {
            // The conversion from 128 bits is a library call.
            Number::Integer(value) => (i64::try_from(value).map_or_else(|_| value as f64, |small| small as f64), 0.0),
            Number::Float(value) => (value, 0.0),
            Number::Complex(re, im) => (re, im),
        }
    }

    /// The integer that a cast to `dtype` then wraps: see [`StepKind::Cast`](crate::StepKind::Cast).
    #[inline]
    pub fn truncate(self, dtype: DType) -> i128 {
        match self {
            Number::Integer(value) => value,
            Number::Float(value) | Number::Complex(value, _) if dtype == DType::UInt64 && value > 0.0 => {
                (value as u64).into()
            }
            Number::Float(value) | Number::Complex(value, _) => (value as i64).into(),
        }
    }

    #[inline]
    fn single(self) -> f32 {
        match self {
            // Going through f64 would round twice.
            Number::Integer(value) => value as f32,
            other => other.parts().0 as f32,
        }
    }

    /// A single float that rounds to the same half float as the number itself.
    fn before_half(self) -> f32 {
        round_to_odd(match self {
            Number::Integer(value) => {
                let excess = (value.unsigned_abs() | 1).ilog2().saturating_sub(f64::MANTISSA_DIGITS - 1);
                let dropped = (1 << excess) - 1;
                ((value | ((value & dropped) + dropped)) & !dropped) as f64
            }
            other => other.parts().0,
        }) as f32
    }
}

/// Keeps 13 significant bits, and sets the last if any later one was set. With two bits more than either half float
/// has, the result rounds to the half float that `value` would. A single float holds it, unless that is 0 or infinite.
#[inline]
pub fn round_to_odd(value: f64) -> f64 {
    const DROPPED: u64 = (1 << 40) - 1;
    let bits = value.to_bits();
    f64::from_bits((bits | ((bits & DROPPED) + DROPPED)) & !DROPPED)
}

/// One element. Equality and hashing are by bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    dtype: DType,
    /// The element's bytes, then zeros.
    words: [u64; 2],
}

impl Scalar {
    /// Converts as a cast does.
    #[inline]
    pub fn new(dtype: DType, number: Number) -> Scalar {
        match dtype {
            DType::Bit => Scalar::of(dtype, u8::from(number.parts() != (0.0, 0.0))),
            DType::HFloat => Scalar::of(dtype, f16::from_f32(number.before_half())),
            DType::BFloat => Scalar::of(dtype, bf16::from_f32(number.before_half())),
            DType::SFloat => Scalar::of(dtype, number.single()),
            DType::DFloat => Scalar::of(dtype, number.parts().0),
            DType::SComplex => Scalar::of(dtype, [number.single(), number.parts().1 as f32]),
            DType::DComplex => Scalar::of(dtype, <[f64; 2]>::from(number.parts())),
            _ => Scalar { dtype, words: [number.truncate(dtype) as u64 & (u64::MAX >> (64 - 8 * dtype.size())), 0] },
        }
    }

    #[inline]
    pub fn integer(dtype: DType, value: i128) -> Scalar {
        Scalar::new(dtype, Number::Integer(value))
    }

    #[inline]
    pub fn float(dtype: DType, value: f64) -> Scalar {
        Scalar::new(dtype, Number::Float(value))
    }

    /// Wraps a value that already has the Rust type of `dtype`.
    #[inline]
    pub fn of<T: bytemuck::NoUninit>(dtype: DType, value: T) -> Scalar {
        Scalar::from_bytes(dtype, bytemuck::bytes_of(&value))
    }

    /// Wraps the bytes of one element.
    #[inline]
    pub fn from_bytes(dtype: DType, bytes: &[u8]) -> Scalar {
        debug_assert_eq!(bytes.len(), dtype.size());
        // A copy of a fixed size needs no call.
        let words = match bytes.len() {
            1 => [bytes[0].into(), 0],
            2 => [bytemuck::pod_read_unaligned::<u16>(bytes).into(), 0],
            4 => [bytemuck::pod_read_unaligned::<u32>(bytes).into(), 0],
            8 => [bytemuck::pod_read_unaligned(bytes), 0],
            _ => bytemuck::pod_read_unaligned(bytes),
        };
        Scalar { dtype, words }
    }

    /// Writes the element at the start of `place`.
    #[inline]
    pub fn write_to(&self, place: &mut [u8]) {
        match self.dtype.size() {
            1 => place[0] = self.get(),
            2 => place[..2].copy_from_slice(&self.get::<[u8; 2]>()),
            4 => place[..4].copy_from_slice(&self.get::<[u8; 4]>()),
            8 => place[..8].copy_from_slice(&self.get::<[u8; 8]>()),
            _ => place[..16].copy_from_slice(&self.get::<[u8; 16]>()),
        }
    }

    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::bytes_of(&self.words)[..self.dtype.size()]
    }

    /// The value as `T`, which must be the Rust type of its dtype.
    #[inline]
    pub fn get<T: bytemuck::AnyBitPattern>(&self) -> T {
        bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&self.words)[..size_of::<T>()])
    }

    #[inline]
    pub fn number(&self) -> Number {
        match self.dtype {
            DType::HFloat => Number::Float(self.get::<f16>().into()),
            DType::BFloat => Number::Float(self.get::<bf16>().into()),
            DType::SFloat => Number::Float(self.get::<f32>().into()),
            DType::DFloat => Number::Float(self.get()),
            DType::SComplex => Number::Complex(self.get::<Complex32>().re.into(), self.get::<Complex32>().im.into()),
            DType::DComplex => Number::Complex(self.get::<Complex64>().re, self.get::<Complex64>().im),
            dtype => {
                Number::Integer(with_dtype!(Signed, dtype, T => self.get::<T>().into(), else self.words[0].into()))
            }
        }
    }

    #[inline]
    pub fn cast(self, dtype: DType) -> Scalar {
        if dtype == self.dtype { self } else { Scalar::new(dtype, self.number()) }
    }

    pub fn is_zero(&self) -> bool {
        self.number().parts() == (0.0, 0.0)
    }
}
