//! Stable positions, from a sort of words that hold a key's leading bits above its position.
//!
//! Where the bits that did not fit leave ties, each run of ties is packed and sorted again, over its narrower range.

use bytemuck::cast_slice_mut;
use gpuarr_core::plan::Sort;
use gpuarr_core::{Buffer, DType, Result};

use super::keys::{Bits, Coding};
use super::{NANOS, by_rows, shared};
use crate::simd::vectorized;
use crate::threads::jobs::{JOB, check_interrupt, each, scratch};

pub fn run<B: Bits>(plan: &Sort, buffers: &[&Buffer]) -> Result<()> {
    let (coding, len) = (Coding::<B>::of(plan.dtype), plan.len);
    let wide = plan.positions == Some(DType::Int64);
    let position_bits = len.next_power_of_two().ilog2().max(1);
    let mask = (1 << position_bits) - 1;
    let sort = |from: &[B], words: &mut [i64]| {
        let packers = || from.chunks(len).map(|row| Packer { row, coding, position_bits });
        let dropped = (8 * size_of::<B>() as u32 + position_bits).saturating_sub(64);
        for (packer, words) in packers().zip(words.chunks_mut(len)) {
            if len <= JOB {
                packer.pack(words, 0, dropped);
                continue;
            }
            each(words.chunks_mut(JOB).enumerate(), len / 2, |(job, words)| {
                packer.pack(words, job * JOB, dropped);
                Ok(())
            })?;
        }
        shared::sort_rows(words, len, &|_| ())?;
        packers().zip(words.chunks_mut(len)).try_for_each(|(packer, words)| packer.settle(words, dropped))
    };
    by_rows(plan, buffers, if wide { 2 } else { 1 }, |from: &[B], to: &mut [i32]| {
        if wide {
            let words = cast_slice_mut(to);
            sort(from, words)?;
            return each(words.chunks_mut(JOB), from.len() / 4, |words| {
                words.iter_mut().for_each(|word| *word &= mask);
                Ok(())
            });
        }
        scratch(from.len(), |words| {
            sort(from, words)?;
            each(to.chunks_mut(JOB).zip(words.chunks(JOB)), from.len() / 4, |(to, words)| {
                to.iter_mut().zip(words).for_each(|(to, word)| *to = (word & mask) as i32);
                Ok(())
            })
        })
    })
}

/// Rows of bytes from this length on pay for a table of counts.
pub const SHORTEST_COUNTED: usize = 256;

/// A counting sort into `Int32` positions.
pub fn of_bytes(plan: &Sort, buffers: &[&Buffer]) -> Result<()> {
    let coding = Coding::<i8>::of(plan.dtype);
    let sort = |(from, to): (&[i8], &mut [i32])| {
        let mut starts = [0u32; 256];
        for stretch in from.chunks(JOB) {
            stretch.iter().for_each(|&bits| starts[usize::from(bits as u8)] += 1);
            check_interrupt()?;
        }
        (i8::MIN..=i8::MAX)
            .fold(0, |total, key| total + std::mem::replace(&mut starts[usize::from(coding.decode(key) as u8)], total));
        from.chunks(JOB).enumerate().try_for_each(|(job, stretch)| {
            for (position, &bits) in (job * JOB..).zip(stretch) {
                let start = &mut starts[usize::from(bits as u8)];
                to[*start as usize] = position as i32;
                *start += 1;
            }
            check_interrupt()
        })
    };
    by_rows(plan, buffers, 1, |from: &[i8], to: &mut [i32]| match from.len() > JOB {
        true => each(from.chunks(plan.len).zip(to.chunks_mut(plan.len)), from.len(), sort),
        false => from.chunks(plan.len).zip(to.chunks_mut(plan.len)).try_for_each(sort),
    })
}

struct Packer<'a, B> {
    row: &'a [B],
    coding: Coding<B>,
    position_bits: u32,
}

impl<B: Bits> Packer<'_, B> {
    /// Makes the words for the elements from `start` on, without the lowest `dropped` bits of their keys.
    fn pack(&self, words: &mut [i64], start: usize, dropped: u32) {
        let &Packer { row, coding, position_bits } = self;
        vectorized(
            #[inline(always)]
            || {
                for (at, (word, &bits)) in words.iter_mut().zip(&row[start..]).enumerate() {
                    *word = (coding.rank(bits) >> dropped) << position_bits | (start + at) as i64;
                }
            },
        );
    }

    /// Finishes sorted words whose keys have lost their lowest `dropped` bits.
    fn settle(&self, mut words: &mut [i64], dropped: u32) -> Result<()> {
        if dropped == 0 {
            return Ok(());
        }
        let tied = |a: &i64, b: &i64| (a ^ b) >> self.position_bits == 0;
        let settle = |words: &mut [i64]| {
            words.chunk_by_mut(tied).filter(|run| run.len() > 1).try_for_each(|run| self.break_ties(run, dropped))
        };
        let (nanos, mut pieces) = (NANOS * words.len(), Vec::new());
        while words.len() > JOB {
            let end = JOB + words[JOB..].partition_point(|word| tied(word, &words[JOB - 1]));
            pieces.extend(words.split_off_mut(..end));
        }
        if pieces.is_empty() {
            return settle(words);
        }
        // A piece that holds a long run is left until all threads can work on it.
        pieces.extract_if(.., |piece| piece.len() > 8 * JOB).try_for_each(settle)?;
        pieces.push(words);
        each(pieces.into_iter(), nanos, settle)
    }

    /// Sorts a run whose keys can differ only in their lowest `bits`.
    fn break_ties(&self, run: &mut [i64], bits: u32) -> Result<()> {
        let dropped = (bits + self.position_bits).saturating_sub(63);
        for word in &mut *run {
            let position = *word & ((1 << self.position_bits) - 1);
            let key = self.coding.rank(self.row[position as usize]) & ((1 << bits) - 1);
            *word = (key >> dropped) << self.position_bits | position;
        }
        if !run.is_sorted() {
            shared::sort_rows(run, run.len(), &|_| ())?;
        }
        self.settle(run, dropped)
    }
}
