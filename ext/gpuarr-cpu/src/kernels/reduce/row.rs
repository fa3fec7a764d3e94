//! Reducing rows that are already in cache.

use super::folds::Fold;

/// Independent running values in a short row. The number is fixed, so that results do not depend on the vector width.
pub const LANES: usize = 16;
/// The same for a long row, where one vector of them would wait on its own last step.
const MANY_LANES: usize = 64;
/// Elements per round of a long row, which bounds how many go into one running value.
const ROUND: usize = 32 * MANY_LANES;

#[inline(always)]
pub fn each<F: Fold>(results: &mut [F::Result], elements: &[F::Element], len: usize) {
    // With the length known, the compiler vectorizes across rows.
    #[inline(always)]
    fn fixed<F: Fold, const LEN: usize>(results: &mut [F::Result], elements: &[F::Element]) {
        for (result, row) in results.iter_mut().zip(elements.as_chunks::<LEN>().0) {
            *result = F::row(row);
        }
    }
    if const { F::COMMON } {
        match len {
            2 => return fixed::<F, 2>(results, elements),
            3 => return fixed::<F, 3>(results, elements),
            4 => return fixed::<F, 4>(results, elements),
            _ => {}
        }
    }
    for (index, result) in results.iter_mut().enumerate() {
        *result = F::row(&elements[index * len..][..len]);
    }
}

/// Combines `map` of every element. `in_order` goes from first to last, which the compiler vectorizes only if exact.
#[inline(always)]
pub fn fold<T: Copy, U: Copy>(
    row: &[T],
    in_order: bool,
    empty: U,
    map: impl Fn(T) -> U + Copy,
    combine: impl Fn(U, U) -> U + Copy,
) -> U {
    let mut total = empty;
    let mut rest = row;
    if !in_order {
        while rest.len() >= 2 * MANY_LANES {
            let round;
            (round, rest) = rest.split_at(ROUND.min(rest.len() / MANY_LANES * MANY_LANES));
            total = combine(total, in_lanes::<MANY_LANES, _, _>(round, empty, map, combine));
        }
        if rest.len() >= LANES {
            let round;
            (round, rest) = rest.split_at(rest.len() / LANES * LANES);
            total = combine(total, in_lanes::<LANES, _, _>(round, empty, map, combine));
        }
    }
    for &element in rest {
        total = combine(total, map(element));
    }
    total
}

#[inline(always)]
fn in_lanes<const N: usize, T: Copy, U: Copy>(
    elements: &[T],
    empty: U,
    map: impl Fn(T) -> U,
    combine: impl Fn(U, U) -> U,
) -> U {
    let mut lanes = [empty; N];
    for chunk in elements.as_chunks::<N>().0 {
        for lane in 0..N {
            lanes[lane] = combine(lanes[lane], map(chunk[lane]));
        }
    }
    macro_rules! halve {
        ($($half:literal)+) => {$(
            if N > $half {
                for lane in 0..$half {
                    lanes[lane] = combine(lanes[lane], lanes[lane + $half]);
                }
            }
        )+};
    }
    halve!(32 16 8 4 2 1);
    lanes[0]
}
