//! A bitonic network that sorts up to [`VECTORS`] vectors in registers.
//!
//! Keys are numbered down the vectors first and across the lanes second. Most steps then compare whole vectors, with
//! no shuffle, and one transposition at the end puts the keys in memory order.

use fearless_simd::prelude::*;

use super::quick::Key;

pub const VECTORS: usize = 16;
/// The most lanes in a vector.
pub const LANES: usize = 16;

#[inline(always)]
pub fn sort<S: Simd, K: Key>(simd: S, keys: &mut [K]) {
    let lanes = K::Vector::<S>::LEN;
    match keys.len().div_ceil(lanes) {
        _ if keys.len() < lanes => {
            let mut padded = [K::MAX; LANES];
            padded[..keys.len()].copy_from_slice(keys);
            sort_vectors::<S, K, 1>(simd, &mut padded[..lanes]);
            keys.copy_from_slice(&padded[..keys.len()]);
        }
        1..=2 => sort_vectors::<S, K, 2>(simd, keys),
        3..=4 => sort_vectors::<S, K, 4>(simd, keys),
        5..=8 => sort_vectors::<S, K, 8>(simd, keys),
        _ => sort_vectors::<S, K, VECTORS>(simd, keys),
    }
}

/// Repeats a block for each number below `$count`, so that the vectors are indexed by constants and stay in registers.
macro_rules! unrolled {
    ($at:ident < $count:expr, $body:block) => {
        unrolled!($at, $count, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($at:ident, $count:expr, $body:block, $($number:literal)+) => {
        $(if const { $number < $count } {
            let $at: usize = $number % N;
            $body
        })+
    };
}

/// Sorts between one and `N` vectors' worth of keys.
#[inline(always)]
fn sort_vectors<S: Simd, K: Key, const N: usize>(simd: S, keys: &mut [K]) {
    let lanes = K::Vector::<S>::LEN;
    let (last, padding) = (keys.len() - lanes, K::Vector::<S>::splat(simd, K::MAX));
    let mut vectors = [padding; N];
    unrolled!(at < N, {
        // A vector that would run over the end is read from further back, and the keys that others hold are blanked.
        let start = last.min(at * lanes);
        let fresh = SimdMask::from_bitmask(simd, u64::MAX << (at * lanes - start).min(lanes));
        vectors[at] = choose(fresh, K::Vector::<S>::from_slice(simd, &keys[start..][..lanes]), padding);
    });

    merge_down::<S, _, N, 2>(&mut vectors);
    merge_down::<S, _, N, 4>(&mut vectors);
    merge_down::<S, _, N, 8>(&mut vectors);
    merge_down::<S, _, N, 16>(&mut vectors);
    for level in 0..lanes.ilog2() {
        merge_across(simd, &mut vectors, 1 << level);
    }
    for _ in 0..N.ilog2() {
        let before = vectors;
        unrolled!(at < N, {
            let (first, second) = (before[at / 2], before[at / 2 + N / 2]);
            vectors[at] = if at.is_multiple_of(2) { first.zip_low(second) } else { first.zip_high(second) };
        });
    }

    // Going backwards, the whole vectors write over what the last, partial one leaves before its own keys.
    unrolled!(back < N, {
        let start = (N - 1 - back) * lanes;
        if start <= last {
            vectors[N - 1 - back].store_slice(&mut keys[start..][..lanes]);
        } else if start < keys.len() {
            let moved = byte_numbers::<S, K::Vector<S>>(simd) - ((start - last) * size_of::<K>()) as u8;
            vectors[N - 1 - back].swizzle_dyn(moved).store_slice(&mut keys[last..]);
        }
    });
}

#[inline(always)]
fn choose<S: Simd, V: SimdInt<S>>(mask: V::Mask, set: V, clear: V) -> V {
    mask.select(set, clear)
}

#[inline(always)]
fn byte_numbers<S: Simd, V: SimdInt<S>>(simd: S) -> V::ByteVector {
    V::ByteVector::from_fn(simd, |byte| byte as u8)
}

/// Orders each vector with the one whose number differs in the bits of `FLIP`.
#[inline(always)]
fn exchange<S: Simd, V: SimdInt<S>, const N: usize, const FLIP: usize>(vectors: &mut [V; N]) {
    unrolled!(at < if FLIP < N { N } else { 0 }, {
        let other = (at ^ FLIP) % N;
        if at < other {
            (vectors[at], vectors[other]) = (vectors[at].min(vectors[other]), vectors[at].max(vectors[other]));
        }
    });
}

/// In each lane, merges sorted runs into runs of `RUN` vectors.
#[inline(always)]
fn merge_down<S: Simd, V: SimdInt<S>, const N: usize, const RUN: usize>(vectors: &mut [V; N]) {
    if const { RUN == 2 && RUN <= N } {
        exchange::<S, V, N, 1>(vectors);
    } else if const { RUN == 4 && RUN <= N } {
        exchange::<S, V, N, 3>(vectors);
    } else if const { RUN == 8 && RUN <= N } {
        exchange::<S, V, N, 7>(vectors);
    } else if const { RUN == 16 && RUN <= N } {
        exchange::<S, V, N, 15>(vectors);
    }
    if const { RUN >= 16 && RUN <= N } {
        exchange::<S, V, N, 4>(vectors);
    }
    if const { RUN >= 8 && RUN <= N } {
        exchange::<S, V, N, 2>(vectors);
    }
    if const { RUN >= 4 && RUN <= N } {
        exchange::<S, V, N, 1>(vectors);
    }
}

/// Merges sorted runs of `width` whole lanes in pairs.
#[inline(always)]
fn merge_across<S: Simd, V: SimdInt<S>, const N: usize>(simd: S, vectors: &mut [V; N], width: usize) {
    let (partners, upper) = pairing::<S, V>(simd, 2 * width - 1);
    unrolled!(at < N.div_ceil(2), {
        let (own, other) = (vectors[at], vectors[N - 1 - at].swizzle_dyn(partners));
        let (low, high) = (own.min(other), own.max(other));
        vectors[N - 1 - at] = upper.select(low, high).swizzle_dyn(partners);
        vectors[at] = upper.select(high, low);
    });
    for level in (0..width.ilog2()).rev() {
        let (partners, upper) = pairing::<S, V>(simd, 1 << level);
        unrolled!(at < N, {
            let other = vectors[at].swizzle_dyn(partners);
            vectors[at] = upper.select(vectors[at].max(other), vectors[at].min(other));
        });
    }
    exchange::<S, V, N, 8>(vectors);
    exchange::<S, V, N, 4>(vectors);
    exchange::<S, V, N, 2>(vectors);
    exchange::<S, V, N, 1>(vectors);
}

/// The shuffle that pairs lanes whose numbers differ in the bits of `flip`, and the upper lane of each pair.
#[inline(always)]
fn pairing<S: Simd, V: SimdInt<S>>(simd: S, flip: usize) -> (V::ByteVector, V::Mask) {
    const UPPER_LANES: [u64; 4] = [0xaaaa, 0xcccc, 0xf0f0, 0xff00];
    let partners = V::ByteVector::from_fn(simd, |byte| byte as u8 ^ (flip * size_of::<V::Element>()) as u8);
    (partners, V::Mask::from_bitmask(simd, UPPER_LANES[flip.ilog2() as usize]))
}
