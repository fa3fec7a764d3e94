//! Long rows, on every thread: parts are split in rounds until there are enough for each thread to sort its own.

use std::cmp::Reverse;
use std::sync::Mutex;

use gpuarr_core::Result;

use super::NANOS;
use super::quick::{Key, depth_limit, partition_any, sample_position, sort_each, split};
use crate::threads;
use crate::threads::jobs::{JOB, each};

/// The longest part that one thread sorts with no check for an interrupt.
const LONGEST_PART: usize = 1 << 20;
/// The longest part that one thread splits with none.
const LONGEST_PIECE: usize = 1 << 26;
const SAMPLE: usize = 255;

/// Sorts each row, and hands every key to `finish` once it is in its place and still in the cache.
pub fn sort_rows<K: Key>(keys: &mut [K], len: usize, finish: &(dyn Fn(&mut [K]) + Sync)) -> Result<()> {
    if len <= JOB {
        sort_each(keys, len);
        finish(keys);
        return Ok(());
    }
    let size = keys.len();
    let short = (size / (4 * threads::count())).clamp(JOB / 2, LONGEST_PART);
    let (mut long, mut parts): (Vec<_>, Vec<_>) = (keys.chunks_mut(len).collect(), Vec::new());
    for _ in 0..depth_limit(len) {
        parts.extend(long.extract_if(.., |part| part.len() <= short).filter(|part| !part.is_empty()));
        if long.is_empty() {
            break;
        }
        long = split_all(long, finish)?;
    }
    parts.extend(long.into_iter().filter(|part| !part.is_empty()));
    parts.sort_unstable_by_key(|part| Reverse(part.len()));
    each(parts.into_iter(), NANOS * size, |part| {
        sort_each(part, part.len());
        finish(part);
        Ok(())
    })
}

/// Splits parts side by side, or, while there are too few for that, one after another with every thread's help.
fn split_all<'a, K: Key>(parts: Vec<&'a mut [K]>, finish: &(dyn Fn(&mut [K]) + Sync)) -> Result<Vec<&'a mut [K]>> {
    let (halves, size) = (Mutex::new(Vec::new()), parts.iter().map(|part| part.len()).sum::<usize>());
    let helpers = if 2 * parts.len() < threads::count() { threads::count() } else { 1 };
    let halve = |part: &'a mut [K]| {
        let mut sample: [K; SAMPLE] = std::array::from_fn(|at| part[sample_position(part.len(), SAMPLE, at)]);
        let (pivot, mut outcome) = (*sample.select_nth_unstable(SAMPLE / 2).1, Ok(()));
        let piece = part.len().div_ceil(helpers).clamp(2 * JOB, LONGEST_PIECE);
        let [low, equal, high] = split(part, pivot, |keys, pivot| {
            partition_pieces(keys, pivot, piece).map_err(|error| outcome = Err(error)).unwrap_or(keys.len())
        });
        finish(equal);
        halves.lock().expect("listing parts does not panic").extend([low, high]);
        outcome
    };
    if helpers > 1 { parts.into_iter().try_for_each(halve) } else { each(parts.into_iter(), size / 4, halve) }?;
    Ok(halves.into_inner().expect("listing parts does not panic"))
}

/// Partitions each piece by itself, then exchanges the keys that are on the wrong side of the whole's boundary.
fn partition_pieces<K: Key>(keys: &mut [K], pivot: K, piece: usize) -> Result<usize> {
    let (nanos, mut counts) = (keys.len() / 4, vec![0; keys.len().div_ceil(piece)]);
    each(keys.chunks_mut(piece).zip(&mut counts), nanos, |(keys, count)| {
        *count = partition_any(keys, pivot);
        Ok(())
    })?;
    let below: usize = counts.iter().sum();
    let (mut lows, mut highs) = (Vec::new(), Vec::new());
    for ((start, keys), count) in (0..).step_by(piece).zip(keys.chunks_mut(piece)).zip(counts) {
        let (boundary, (low, high)) = (below.saturating_sub(start).min(keys.len()), keys.split_at_mut(count));
        if boundary < count {
            lows.push(&mut low[boundary..]);
        } else if boundary > count {
            highs.push(&mut high[..boundary - count]);
        }
    }
    let mut pairs = Vec::new();
    while let (Some(low), Some(high)) = (lows.last_mut(), highs.last_mut()) {
        let len = low.len().min(high.len());
        pairs.extend(low.split_off_mut(..len).zip(high.split_off_mut(..len)));
        lows.pop_if(|low| low.is_empty());
        highs.pop_if(|high| high.is_empty());
    }
    if !pairs.is_empty() {
        each(pairs.into_iter(), nanos / 2, |(low, high)| {
            low.swap_with_slice(high);
            Ok(())
        })?;
    }
    Ok(below)
}
