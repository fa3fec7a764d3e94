//! The positions of a mask's set bytes: one pass counts each piece, and a second writes it to its own place.

use bytemuck::Pod;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};
use gpuarr_core::plan::Compact;
use gpuarr_core::{Buffer, DType, Error, Result};

use crate::threads::jobs::{JOB, each, read, write};

const PIECE: usize = 4 * JOB;
/// Of 64 bytes, as many as a sparse mask usually selects.
const FEW: usize = 3;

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
            *total = dispatch!(Level::new(), simd => count(simd, piece, wanted));
            Ok(())
        })?;
        let found: usize = counts.iter().sum();
        if found != plan.count {
            return Err(Error::Internal(format!("a mask selects {found} elements, not {}", plan.count)));
        }
        write(buffers, plan.to, plan.count, |mut to: &mut [T]| {
            let places = counts.iter().map(|&count| to.split_off_mut(..count).unwrap_or_default());
            each(mask.chunks(PIECE).zip(places).enumerate(), plan.len / 4, |(number, (piece, to))| {
                dispatch!(Level::new(), simd => list(simd, piece, wanted, to, number * PIECE, &index));
                Ok(())
            })
        })
    })
}

#[inline(always)]
fn count<S: Simd>(simd: S, piece: &[u8], wanted: u8) -> usize {
    let (groups, rest) = piece.as_chunks();
    let mut total = rest.iter().filter(|&&byte| byte == wanted).count();
    for group in groups {
        total += bits(simd, group, wanted).count_ones() as usize;
    }
    total
}

/// A bit for each byte that is `wanted`.
#[inline(always)]
fn bits<S: Simd>(simd: S, group: &[u8; 64], wanted: u8) -> u64 {
    u8x64::from_slice(simd, group).simd_eq(wanted).to_bitmask()
}

#[inline(always)]
fn list<S: Simd, T>(
    simd: S,
    piece: &[u8],
    wanted: u8,
    to: &mut [T],
    mut start: usize,
    index: &impl Fn(usize, u8) -> T,
) {
    let (groups, rest) = piece.as_chunks();
    let mut filled = 0;
    for group in groups {
        let mut bits = bits(simd, group, wanted);
        if bits.count_ones() as usize > 2 * FEW && to.len() - filled >= 64 {
            // Eight positions are written at a time, and those that do not count are then written over.
            for (number, byte) in bits.to_le_bytes().into_iter().enumerate() {
                let offsets = POSITIONS[usize::from(byte)];
                to[filled..][..8].iter_mut().zip(offsets).for_each(|(to, at)| *to = index(start + 8 * number, at));
                filled += byte.count_ones() as usize;
            }
        } else {
            // Writing the first few whether they exist or not spares a branch that could not be predicted.
            if let Some(to) = to.get_mut(filled..filled + FEW) {
                filled += FEW.min(bits.count_ones() as usize);
                for to in to {
                    *to = index(start, bits.trailing_zeros() as u8);
                    bits &= bits.wrapping_sub(1);
                }
            }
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
