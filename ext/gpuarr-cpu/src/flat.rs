//! Shortcuts for small contiguous arrays, which call a plan's own kernels without the plan.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::slice;

use gpuarr_core::backend::Flat;
use gpuarr_core::{Buffer, DType, Device, Op, Reduction, Scalar, with_dtype};

use crate::kernels::reduce::Reducer;
use crate::kernels::{Choice, NONE, convert, ops, with_unit};
use crate::loops::WHOLE_ROW;
use crate::simd::vectorized;

/// The elements that are handled at a time where some must be put on the stack.
const CHUNK: usize = 128;

type Room = MaybeUninit<[[u64; 2]; CHUNK]>;

/// The address of `len` elements, which is checked.
#[inline]
fn address(buffer: &Buffer, offset: usize, len: usize, dtype: DType) -> *mut u8 {
    let fits = len
        .checked_mul(dtype.size())
        .and_then(|bytes| bytes.checked_add(offset))
        .is_some_and(|end| end <= buffer.len());
    assert!(fits && offset & (dtype.size() - 1) == 0 && buffer.device() == Device::Cpu, "an operand is out of bounds");
    (buffer.address() + offset) as *mut u8
}

/// Where an operand's first chunk is, and the bytes from one chunk to the next.
#[inline(always)]
fn locate(operand: &Flat, dtype: DType, len: usize, uniform: bool, room: &mut Room) -> (*const u8, usize) {
    match operand {
        Flat::Elements(buffer, offset) => (address(buffer, *offset, len, dtype), CHUNK * dtype.size()),
        Flat::Scalar(scalar) => {
            let (scalar, copies) = (scalar.cast(dtype), if uniform { 1 } else { len.min(CHUNK) });
            with_unit!(dtype.size(), T => {
                // SAFETY: the room holds a chunk of the widest type.
                let room = unsafe { slice::from_raw_parts_mut(room.as_mut_ptr().cast::<MaybeUninit<T>>(), copies) };
                room.fill(MaybeUninit::new(scalar.get()));
            });
            (room.as_ptr().cast(), 0)
        }
    }
}

/// Runs a kernel that takes `dtype` to `result`.
#[inline(always)]
fn map((kernel, uniform): Choice, dtype: DType, result: DType, len: usize, operands: &[Flat], to: &Buffer) {
    let (mut first_room, mut second_room) = (Room::uninit(), Room::uninit());
    let a = locate(&operands[0], dtype, len, uniform & 1 != 0, &mut first_room);
    let b = operands.get(1).map_or(a, |operand| locate(operand, dtype, len, uniform & 2 != 0, &mut second_room));
    let to = address(to, 0, len, result);
    let repeats = (a.1 == 0 && uniform & 1 == 0) || (b.1 == 0 && uniform & 2 == 0);
    // SAFETY: the operands and the result were checked for `len` elements, or hold a chunk that serves for each.
    unsafe {
        if !repeats {
            return kernel(len, to, a.0, b.0, b.0);
        }
        for chunk in 0..len.div_ceil(CHUNK) {
            let (a, b) = (a.0.add(chunk * a.1), b.0.add(chunk * b.1));
            kernel(CHUNK.min(len - chunk * CHUNK), to.add(chunk * CHUNK * result.size()), a, b, b);
        }
    }
}

#[inline]
pub fn apply(op: Op, dtype: DType, len: usize, operands: &[Flat], to: &Buffer) -> Option<()> {
    assert_eq!(operands.len(), op.arity());
    let uniform = operands.iter().rev().fold(0, |set, operand| set << 1 | u8::from(matches!(operand, Flat::Scalar(_))));
    map(ops::apply(op, dtype, uniform)?, dtype, op.result(dtype).ok()?, len, operands, to);
    Some(())
}

pub fn cast(from: DType, dtype: DType, len: usize, operand: Flat, to: &Buffer) -> Option<()> {
    if from.is_complex() && dtype.is_complex() && matches!(operand, Flat::Elements(..)) {
        return cast(from.real(), dtype.real(), 2 * len, operand, to);
    }
    map((convert::cast(from, dtype)?, NONE), from, dtype, len, &[operand], to);
    Some(())
}

/// The elements of an operand that is an array.
#[inline]
fn elements<'a, T>(operand: Flat<'a>, dtype: DType, len: usize) -> Option<&'a [T]> {
    let Flat::Elements(buffer, offset) = operand else { return None };
    // SAFETY: the range is checked, callers name the type of `dtype`, and nothing writes to it during a shortcut.
    Some(unsafe { slice::from_raw_parts(address(buffer, offset, len, dtype).cast(), len) })
}

#[allow(clippy::unnecessary_cast)]
pub fn reduce(reduction: Reduction, dtype: DType, len: usize, operand: Flat) -> Option<Scalar> {
    if matches!(reduction, Reduction::Sum | Reduction::Product) && dtype.range().is_some() {
        let total = with_dtype!(Ordered, dtype, T => {
            let values = elements::<T>(operand, dtype, len)?.iter().map(|&value| value as i64);
            match reduction {
                Reduction::Sum => vectorized(#[inline(always)] || values.fold(0, i64::wrapping_add)),
                _ => values.fold(1, i64::wrapping_mul),
            }
        }, else return None);
        return Some(Scalar::of(if dtype.is_signed() { DType::Int64 } else { DType::UInt64 }, total));
    }
    let Flat::Elements(buffer, offset) = operand else { return None };
    let reducer = Reducer::new(reduction, dtype).filter(|_| (1..=WHOLE_ROW).contains(&len))?;
    let mut result = [0u64; 2];
    // SAFETY: the row is checked, and the result has room for any dtype.
    unsafe { (reducer.rows)(1, result.as_mut_ptr().cast(), address(buffer, offset, len, dtype), len, ()) };
    let dtype = if reducer.locates { DType::Int64 } else { dtype };
    Some(with_unit!(dtype.size(), T => Scalar::of(dtype, bytemuck::cast_slice::<u64, T>(&result)[0])))
}

#[allow(clippy::unnecessary_cast)]
pub fn dot(dtype: DType, len: usize, left: Flat, right: Flat) -> Option<Scalar> {
    with_dtype!(Integers, dtype, T => {
        let pairs = elements::<T>(left, dtype, len)?.iter().zip(elements::<T>(right, dtype, len)?);
        Some(Scalar::of(dtype, pairs.fold(0 as T, |sum, (a, b)| sum.wrapping_add(a.wrapping_mul(*b)))))
    }, else with_dtype!(Floats, dtype, T => {
        let (left, right) = (elements::<T>(left, dtype, len)?, elements::<T>(right, dtype, len)?);
        let (multiply, sum) = (ops::apply(Op::Multiply, dtype, NONE)?.0, Reducer::new(Reduction::Sum, dtype)?.rows);
        let (mut products, mut total) = (Room::uninit(), 0.0 as T);
        let (room, [left, right]) = (products.as_mut_ptr().cast::<u8>(), [left, right].map(|side| side.as_ptr().cast()));
        if len > size_of::<Room>() / size_of::<T>() {
            return None;
        }
        // SAFETY: both sides have `len` elements, whose products fit in the room.
        unsafe {
            multiply(len, room, left, right, right);
            sum(1, (&raw mut total).cast(), room, len, ());
        }
        Some(Scalar::of(dtype, total))
    }, else None))
}
