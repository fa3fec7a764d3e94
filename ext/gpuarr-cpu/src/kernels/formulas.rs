//! The simplest formulas as one pass each, with the same bits.

use gpuarr_core::{DType, Op, with_dtype};

use super::{Kernel, NONE, binary, sliced, unary};

pub fn apply(op: Op, dtype: DType) -> Option<Kernel> {
    if dtype.is_complex() { complex(op, dtype) } else { real(op, dtype) }
}

fn real(op: Op, dtype: DType) -> Option<Kernel> {
    with_dtype!(Floats, dtype, T => Some(match op {
        Op::Reciprocal => unary(|a: T| 1.0 / a),
        Op::Sign => unary(|a: T| if a.is_nan() { a } else { T::from(i8::from(a > 0.0) - i8::from(a < 0.0)) }),
        Op::SignBit => unary(|a: T| u8::from(a.is_sign_negative())),
        Op::IsFinite => unary(|a: T| u8::from(a.is_finite())),
        Op::IsInfinite => unary(|a: T| u8::from(a.is_infinite())),
        Op::IsPositiveInfinity => unary(|a: T| u8::from(a == T::INFINITY)),
        Op::IsNegativeInfinity => unary(|a: T| u8::from(a == T::NEG_INFINITY)),
        _ => return None,
    }), else with_dtype!(Integers, dtype, T => (op == Op::Sign).then(|| unary(|a: T| a.cmp(&0) as T)), else None))
}

fn complex(op: Op, dtype: DType) -> Option<Kernel> {
    with_dtype!([SComplex f32, DComplex f64], dtype, T => {
        let product = |[a, b]: [T; 2], [c, d]: [T; 2]| [a * c - b * d, a * d + b * c];
        Some(match op {
            Op::Add => by_parts(|a: T, b| a + b),
            Op::Subtract => by_parts(|a: T, b| a - b),
            Op::Negate => by_parts(|a: T, _| -a),
            Op::Multiply => binary::<NONE, _, _>(product).0,
            Op::Square => unary(move |z| product(z, z)),
            Op::Conjugate => unary(|[re, im]: [T; 2]| [re, -im]),
            Op::TimesI => unary(|[re, im]: [T; 2]| [-im, re]),
            _ => return None,
        })
    }, else None)
}

pub fn complex_cast(from: DType, to: DType) -> Option<Kernel> {
    match (from, to) {
        (DType::SComplex, DType::DComplex) => Some(by_parts(|a: f32, _| f64::from(a))),
        (DType::DComplex, DType::SComplex) => Some(by_parts(|a: f64, _| a as f32)),
        _ => None,
    }
}

/// Treats complex numbers as twice as many real ones.
fn by_parts<A: Copy, R>(op: impl Fn(A, A) -> R + Copy) -> Kernel {
    sliced::<NONE, [R; 2], [A; 2], [A; 2], ()>(
        #[inline(always)]
        move |to, a, b, _| {
            for ((to, &a), &b) in to.as_flattened_mut().iter_mut().zip(a.as_flattened()).zip(b.as_flattened()) {
                *to = op(a, b);
            }
        },
    )
}
