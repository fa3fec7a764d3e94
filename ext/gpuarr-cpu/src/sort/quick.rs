//! Quicksort of integer keys, a vector at a time, in place.

use fearless_simd::SimdIntElement;
use fearless_simd::prelude::*;

use super::keys::Bits;
use super::network;
use crate::simd::with_token;

/// The vectors that are read from one end before the end is chosen again, which is a branch nothing can predict.
const BATCH: usize = 8;

pub trait Key: Bits + SimdIntElement {
    const MAX: Self;
    type Vector<S: Simd>: SimdInt<S, Element = Self>;
}

impl Key for i32 {
    const MAX: i32 = i32::MAX;
    type Vector<S: Simd> = S::i32s;
}

impl Key for i64 {
    const MAX: i64 = i64::MAX;
    type Vector<S: Simd> = S::i64s;
}

/// Sorts each row on the calling thread.
pub fn sort_each<K: Key>(keys: &mut [K], len: usize) {
    let depth = depth_limit(len);
    match len {
        2 => sort_tiny::<K, 2>(keys),
        3 => sort_tiny::<K, 3>(keys),
        4 => sort_tiny::<K, 4>(keys),
        5 => sort_tiny::<K, 5>(keys),
        6 => sort_tiny::<K, 6>(keys),
        7 => sort_tiny::<K, 7>(keys),
        8 => sort_tiny::<K, 8>(keys),
        _ => {
            let rows = keys.chunks_mut(len);
            with_token!(simd => rows.for_each(|row| sort(simd, row, depth)), else rows.for_each(<[K]>::sort_unstable))
        }
    }
}

/// Insertion with no branches, for rows that would leave most of a vector empty.
fn sort_tiny<K: Key, const LEN: usize>(keys: &mut [K]) {
    for row in keys.as_chunks_mut::<LEN>().0 {
        for end in 1..LEN {
            for at in (0..LEN - 1).rev().filter(|&at| at < end) {
                (row[at], row[at + 1]) = (Ord::min(row[at], row[at + 1]), Ord::max(row[at], row[at + 1]));
            }
        }
    }
}

/// Moves the keys below `pivot` to the front and counts them.
pub fn partition_any<K: Key>(keys: &mut [K], pivot: K) -> usize {
    let one_by_one = |keys: &mut [K]| {
        (0..keys.len()).fold(0, |below, at| {
            keys.swap(below, at);
            below + usize::from(keys[below] < pivot)
        })
    };
    if keys.len() < 2 * BATCH * network::LANES {
        return one_by_one(keys);
    }
    with_token!(simd => partition(simd, keys, pivot), else one_by_one(keys))
}

/// Past this many splits the pivots have been bad, and a sort with a guaranteed bound takes over.
pub fn depth_limit(len: usize) -> u32 {
    2 * len.ilog2()
}

/// One position from each of `count` equal stretches, scattered so that periodic data is sampled fairly.
#[inline(always)]
pub fn sample_position(len: usize, count: usize, at: usize) -> usize {
    let stretch = len / count;
    at * stretch + ((stretch * usize::from((at as u8).wrapping_mul(157))) >> 8)
}

fn sort<S: Simd, K: Key>(simd: S, mut keys: &mut [K], mut depth: u32) {
    while keys.len() > network::VECTORS * K::Vector::<S>::LEN {
        if depth == 0 {
            return keys.sort_unstable();
        }
        depth -= 1;
        let pivot = ninther(keys);
        let [low, _, high] = split(keys, pivot, |keys, pivot| partition(simd, keys, pivot));
        sort(simd, low, depth);
        keys = high;
    }
    if keys.len() > 1 {
        simd.vectorize(
            #[inline(always)]
            || network::sort(simd, keys),
        );
    }
}

/// The median of three medians of three.
#[inline(always)]
fn ninther<K: Key>(keys: &[K]) -> K {
    let median = |[a, b, c]: [K; 3]| Ord::max(Ord::min(a, b), Ord::min(Ord::max(a, b), c));
    median([0, 1, 2].map(|first| median([0, 3, 6].map(|step| keys[sample_position(keys.len(), 9, first + step)]))))
}

/// Gives the keys below `pivot`, some that equal it and so are in place, and the rest. `pivot` is one of the keys.
#[inline(always)]
pub fn split<K: Key>(keys: &mut [K], pivot: K, mut partition: impl FnMut(&mut [K], K) -> usize) -> [&mut [K]; 3] {
    let below = partition(keys, pivot);
    let equal = match below {
        0 if pivot == <K as Key>::MAX => keys.len(),
        0 => partition(keys, pivot.plus(K::wrap(1))),
        _ => 0,
    };
    let (low, rest) = keys.split_at_mut(below);
    let (equal, high) = rest.split_at_mut(equal);
    [low, equal, high]
}

/// Moves the keys below `pivot` to the front and counts them. There are at least two batches of keys.
///
/// A batch from each end is set aside, which leaves room to write into. Each later batch is read from the end with
/// less room, so that a whole batch fits at either.
#[inline(never)]
fn partition<S: Simd, K: Key>(simd: S, keys: &mut [K], pivot: K) -> usize {
    simd.vectorize(
        #[inline(always)]
        || {
            let lanes = K::Vector::<S>::LEN;
            let (batch, pivots) = (BATCH * lanes, K::Vector::<S>::splat(simd, pivot));
            let (mut left, mut right) = (batch, keys.len() - batch);
            let aside = [load::<S, K>(simd, keys, 0), load::<S, K>(simd, keys, right)];
            let mut free = (0, keys.len());
            for _ in 0..keys.len() % lanes {
                let key = keys[left];
                (keys[free.0], keys[free.1 - 1]) = (key, key);
                (left, free) = (left + 1, (free.0 + usize::from(key < pivot), free.1 - usize::from(key >= pivot)));
            }
            for _ in 0..keys.len() / lanes % BATCH {
                let vector = K::Vector::<S>::from_slice(simd, &keys[left..][..lanes]);
                left += lanes;
                place(keys, &mut free, vector, pivots);
            }
            while left < right {
                let from_left = left - free.0 <= free.1 - right;
                let start = if from_left { left } else { right - batch };
                (left, right) = if from_left { (left + batch, right) } else { (left, start) };
                for vector in load::<S, K>(simd, keys, start) {
                    place(keys, &mut free, vector, pivots);
                }
            }
            for &vector in aside.as_flattened() {
                place(keys, &mut free, vector, pivots);
            }
            free.0
        },
    )
}

#[inline(always)]
fn load<S: Simd, K: Key>(simd: S, keys: &[K], start: usize) -> [K::Vector<S>; BATCH] {
    let lanes = K::Vector::<S>::LEN;
    let (keys, mut vectors) = (&keys[start..][..BATCH * lanes], [K::Vector::<S>::splat(simd, <K as Key>::MAX); BATCH]);
    for (vector, keys) in vectors.iter_mut().zip(keys.chunks_exact(lanes)) {
        *vector = K::Vector::<S>::from_slice(simd, keys);
    }
    vectors
}

/// Writes a vector, low keys first, at both ends of the `free` range, and keeps at each the keys that belong there.
#[inline(always)]
fn place<S: Simd, V: SimdInt<S>>(keys: &mut [V::Element], free: &mut (usize, usize), vector: V, pivots: V) {
    let low = vector.simd_lt(pivots);
    let split = vector.compress_merge(low, vector.compress(!low).reverse());
    split.store_slice(&mut keys[free.0..free.0 + V::LEN]);
    split.store_slice(&mut keys[free.1 - V::LEN..free.1]);
    let count = low.to_bitmask().count_ones() as usize;
    *free = (free.0 + count, free.1 + count - V::LEN);
}
