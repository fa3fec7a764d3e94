//! The positions of a mask's set bytes: one pass counts each piece, and a second writes it to its own place.

use bytemuck::Pod;
use gpuarr_core::plan::Compact;
use gpuarr_core::{Buffer, DType, Error, Result};

use super::jobs::{JOB, each, read, write};
use crate::simd::vectorized;

const PIECE: usize = 4 * JOB;

/// For each byte, the positions of its set bits.
static POSITIONS: [[u8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < 256 {
        let (mut bits, mut found) = (byte, 0);
        while bits != 0 {
            table[byte][found] = bits.trailing_zeros() as u8;
            (bits, found) = (bits & (bits - 1), found + 1);
        }
        byte += 1;
    }
    table
};

pub fn run(plan: &Compact, buffers: &[&Buffer]) -> Option<Result<()>> {
    match plan.dtype {
        DType::Int32 => Some(typed(plan, buffers, |start, offset| start as u32 + u32::from(offset))),
        DType::Int64 => Some(typed(plan, buffers, |start, offset| start as u64 + u64::from(offset))),
        _ => None,
    }
}

fn typed<T: Pod + Send>(plan: &Compact, buffers: &[&Buffer], index: impl Fn(usize, u8) -> T + Sync) -> Result<()> {
    let wanted = u8::from(plan.wanted);
    read(buffers, plan.mask, plan.len, |mask: &[u8]| {
        let mut counts = vec![0; plan.len.div_ceil(PIECE)];
        each(mask.chunks(PIECE).zip(&mut counts), plan.len / 32, |(piece, total)| {
            *total = count(piece, wanted);
            Ok(())
        })?;
        let found: usize = counts.iter().sum();
        if found != plan.count {
            return Err(Error::Internal(format!("a mask selects {found} elements, not {}", plan.count)));
        }
        write(buffers, plan.to, plan.count, |mut to: &mut [T]| {
            let places = counts.iter().map(|&count| to.split_off_mut(..count).unwrap_or_default());
            each(mask.chunks(PIECE).zip(places).enumerate(), plan.len / 4, |(number, (piece, to))| {
                vectorized(
                    #[inline(always)]
                    || list(piece, wanted, to, number * PIECE, &index),
                );
                Ok(())
            })
        })
    })
}

fn count(piece: &[u8], wanted: u8) -> usize {
    vectorized(
        #[inline(always)]
        || {
            let (groups, rest) = piece.as_chunks();
            let mut total = rest.iter().filter(|&&byte| byte == wanted).count();
            for group in groups {
                total += bits(group, wanted).count_ones() as usize;
            }
            total
        },
    )
}

/// A bit for each byte that is `wanted`.
#[inline(always)]
fn bits(group: &[u8; 64], wanted: u8) -> u64 {
    let mut bits = 0;
    for (number, &bytes) in group.as_chunks().0.iter().enumerate() {
        // The product gathers the lowest bit of each byte in its top byte.
        bits |= (u64::from_le_bytes(bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * number);
    }
    if wanted == 1 { bits } else { !bits }
}

#[inline(always)]
fn list<T>(piece: &[u8], wanted: u8, to: &mut [T], mut start: usize, index: &impl Fn(usize, u8) -> T) {
    let (groups, rest) = piece.as_chunks();
    let mut filled = 0;
    for group in groups {
        let mut bits = bits(group, wanted);
        if bits.count_ones() > 4 && to.len() - filled >= 64 {
            // Eight positions are written at a time, and those that do not count are then written over.
            for (number, byte) in bits.to_le_bytes().into_iter().enumerate() {
                let offsets = POSITIONS[usize::from(byte)];
                to[filled..][..8].iter_mut().zip(offsets).for_each(|(to, at)| *to = index(start + 8 * number, at));
                filled += byte.count_ones() as usize;
            }
        } else {
            while bits != 0 {
                to[filled] = index(start, bits.trailing_zeros() as u8);
                (bits, filled) = (bits & (bits - 1), filled + 1);
            }
        }
        start += 64;
    }
    let offsets = (0..).zip(rest).filter(|&(_, &byte)| byte == wanted);
    to[filled..].iter_mut().zip(offsets).for_each(|(to, (offset, _))| *to = index(start, offset));
}
