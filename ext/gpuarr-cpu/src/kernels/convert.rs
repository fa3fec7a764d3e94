//! Casts, selections and the parts of complex numbers.

use gpuarr_core::{DType, with_dtype};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use super::{Arguments, Choice, Kernel, NONE, SECOND, THIRD, binary, each, sliced, unary, with_unit};

/// The kernel for a [`Cast`](gpuarr_core::StepKind::Cast) step.
#[allow(clippy::unnecessary_cast)]
pub fn cast(from: DType, to: DType) -> Option<Kernel> {
    match (from, to) {
        _ if from == to => Some(identity(to.size())),
        (DType::SFloat, DType::HFloat) => Some(sliced::<NONE, f16, f32, (), ()>(
            #[inline(always)]
            |to, from, _, _| to.convert_from_f32_slice(from),
        )),
        (DType::HFloat, DType::SFloat) => Some(sliced::<NONE, f32, f16, (), ()>(
            #[inline(always)]
            |to, from, _, _| from.convert_to_f32_slice(to),
        )),
        (DType::SFloat, DType::BFloat) => Some(unary(bf16::from_f32)),
        (DType::BFloat, DType::SFloat) => Some(unary(bf16::to_f32)),
        _ if from.is_complex() => super::formulas::complex_cast(from, to),
        (DType::Bit, _) => cast(DType::UInt8, to),
        (_, DType::Bit) => with_dtype!(Reals, from, A => Some(unary(|a: A| u8::from(a != 0 as A))), else None),
        (_, DType::SFloat) => with_dtype!(Reals, from, A => Some(unary(|a: A| a as f32)), else None),
        (_, DType::DFloat) => with_dtype!(Reals, from, A => Some(unary(|a: A| a as f64)), else None),
        _ if !to.is_integer() => None,
        (DType::SFloat | DType::DFloat, _) => with_dtype!(Floats, from, A => Some(truncation::<A>(to)), else None),
        // Wrapping gives the same bits whether or not the target is signed.
        _ => with_dtype!(Integers, from, A => {
            Some(with_unit!([1 u8, 2 u16, 4 u32, 8 u64], to.size(), R => unary(|a: A| a as R)))
        }, else None),
    }
}

fn truncation<A: Copy + Into<f64>>(to: DType) -> Kernel {
    match to {
        DType::UInt64 => truncate(|a: A| a.into(), |a| if a > 0.0 { a as u64 } else { a as i64 as u64 }, |a| a as u64),
        _ => with_unit!([1 u8, 2 u16, 4 u32, 8 i64], to.size(), R => {
            truncate(|a: A| a.into(), |a| a as i64 as R, |a| a as R)
        }),
    }
}

/// Rust's saturating casts go lane by lane, so they serve only a tile that holds a value too large for a plain one.
#[inline]
#[allow(clippy::unnecessary_cast)]
fn truncate<A: Copy, R>(
    widen: impl Fn(A) -> f64 + Copy,
    saturate: impl Fn(f64) -> R + Copy,
    wrap: impl Fn(i32) -> R + Copy,
) -> Kernel {
    sliced::<NONE, R, A, (), ()>(
        #[inline(always)]
        move |to, from, _, _| {
            let mut all_fit = true;
            for (to, &from) in to.iter_mut().zip(from) {
                let fits = widen(from).abs() < f64::from(i32::MAX);
                all_fit &= fits;
                // SAFETY: the value is finite and within the range of `i32`.
                *to = wrap(unsafe { if fits { widen(from) } else { 0.0 }.to_int_unchecked() });
            }
            if !all_fit {
                to.iter_mut().zip(from).for_each(|(to, &from)| *to = saturate(widen(from)));
            }
        },
    )
}

pub fn identity(size: usize) -> Kernel {
    with_unit!(size, T => unary(|a: T| a))
}

pub fn select(size: usize, uniform: Arguments) -> Choice {
    const BOTH: Arguments = SECOND | THIRD;
    with_unit!(size, T => {
        let op = |mask: u8, chosen: T, other: T| std::hint::select_unpredictable(mask != 0, chosen, other);
        match uniform & BOTH {
            SECOND => each::<SECOND, _, _, _, _>(op),
            THIRD => each::<THIRD, _, _, _, _>(op),
            BOTH => each::<BOTH, _, _, _, _>(op),
            _ => each::<NONE, _, _, _, _>(op),
        }
    })
}

/// Takes the real (0) or imaginary (1) parts, of `size` bytes each.
pub fn part<const WHICH: usize>(size: usize) -> Kernel {
    with_unit!([4 u32, 8 u64], size, T => unary(|parts: [T; 2]| parts[WHICH]))
}

/// Joins parts of `size` bytes each.
pub fn complex(size: usize) -> Kernel {
    with_unit!([4 u32, 8 u64], size, T => binary::<NONE, _, _>(|re: T, im: T| [re, im]).0)
}

/// Takes `Int32` or `Int64` positions, and as one value the address of a table and its last position.
pub fn gather(positions: DType, size: usize) -> Kernel {
    with_unit!([4 u32, 8 u64], positions.size(), P => with_unit!(size, T => {
        // SAFETY: the table has an element at each position up to its last.
        let element = |at: P, [table, last]: [usize; 2], ()| unsafe { *(table as *const T).add((at as usize).min(last)) };
        each::<SECOND, _, _, _, _>(element).0
    }))
}
