//! Reducing rows that are already in cache.

use std::hint::black_box;

use super::folds::{Number, Sum};
use crate::moves::cache::{AHEAD, prefetch};

/// Independent running values in a short row. The number is fixed, so that results do not depend on the vector width.
pub const LANES: usize = 16;
/// The same for a long row, where one vector of them would wait on its own last step.
const MANY_LANES: usize = 64;
/// Elements per round of a long row, which bounds how many go into one running value.
const ROUND: usize = 32 * MANY_LANES;

/// What can be folded: some elements, or the pairs of two equally many.
pub trait Row: Copy {
    type Item: Copy;

    fn len(self) -> usize;
    fn split_at(self, len: usize) -> (Self, Self);
    fn item(self, index: usize) -> Self::Item;
    /// Visits the items in whole chunks of `N`, each with its place in its chunk.
    fn in_chunks<const N: usize>(self, visit: impl FnMut(usize, Self::Item));
}

#[inline(always)]
fn fetch_ahead<T>(chunk: &[T]) {
    prefetch(chunk.as_ptr().addr() + AHEAD, size_of_val(chunk));
}

impl<T: Copy> Row for &[T] {
    type Item = T;

    #[inline(always)]
    fn len(self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn split_at(self, len: usize) -> (Self, Self) {
        self.split_at(len)
    }

    #[inline(always)]
    fn item(self, index: usize) -> T {
        self[index]
    }

    #[inline(always)]
    fn in_chunks<const N: usize>(self, mut visit: impl FnMut(usize, T)) {
        for chunk in self.as_chunks::<N>().0 {
            fetch_ahead(chunk);
            for (lane, &element) in chunk.iter().enumerate() {
                visit(lane, element);
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Pairs<'a, T>(pub &'a [T], pub &'a [T]);

impl<T: Copy> Row for Pairs<'_, T> {
    type Item = (T, T);

    #[inline(always)]
    fn len(self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn split_at(self, len: usize) -> (Self, Self) {
        (Pairs(&self.0[..len], &self.1[..len]), Pairs(&self.0[len..], &self.1[len..]))
    }

    #[inline(always)]
    fn item(self, index: usize) -> (T, T) {
        (self.0[index], self.1[index])
    }

    #[inline(always)]
    fn in_chunks<const N: usize>(self, mut visit: impl FnMut(usize, (T, T))) {
        for (left, right) in self.0.as_chunks::<N>().0.iter().zip(self.1.as_chunks::<N>().0) {
            fetch_ahead(left);
            fetch_ahead(right);
            for lane in 0..N {
                visit(lane, (left[lane], right[lane]));
            }
        }
    }
}

/// Gives each result the value of its row, which `reduce` is told the start and the length of.
#[inline(always)]
pub fn each_row<R>(results: &mut [R], len: usize, reduce: impl Fn(usize, usize) -> R) {
    macro_rules! all {
        ($len:expr) => {
            for (index, result) in results.iter_mut().enumerate() {
                *result = reduce(index * $len, $len);
            }
        };
    }
    match len {
        // With the length known, the compiler vectorizes across rows.
        2 => all!(2),
        3 => all!(3),
        4 => all!(4),
        _ => all!(len),
    }
}

/// The sum of `map` over each row, which `row` gives by its start and its length.
#[inline(always)]
pub fn sums<R: Row, T: Number>(
    results: &mut [T],
    len: usize,
    row: impl Fn(usize, usize) -> R,
    map: impl Fn(R::Item) -> T + Copy,
) {
    /// Fewer rows than this are quicker one by one.
    const FEWEST: usize = 4;
    if Sum::<T>::is_serial(len) || !(LANES..2 * MANY_LANES).contains(&len) || results.len() < FEWEST {
        return each_row(
            results,
            len,
            #[inline(always)]
            |start, len| fold(row(start, len), Sum::<T>::is_serial(len), T::ZERO, map, T::plus),
        );
    }
    // The same additions as `fold` makes, but the lanes of many rows are halved together, in whole vectors. Each
    // `black_box` keeps the compiler from working back from the last halving, two elements at a time.
    for (group, results) in results.chunks_mut(LANES).enumerate() {
        let part = |number: usize| row((group * LANES + number) * len, len).split_at(len / LANES * LANES);
        let mut all = [[T::ZERO; LANES]; LANES];
        for (number, own) in all.iter_mut().enumerate().take(results.len()) {
            let mut lanes = [T::ZERO; LANES];
            part(number).0.in_chunks::<LANES>(
                #[inline(always)]
                |lane, item| lanes[lane] = lanes[lane].plus(map(item)),
            );
            *own = lanes;
        }
        for half in [8, 4, 2, 1] {
            let all = black_box(&mut all);
            for number in 0..half {
                let (first, second) = (all[number], all[number + half]);
                for lane in 0..LANES / 2 {
                    all[number][2 * lane] = first[lane].plus(first[lane + LANES / 2]);
                    all[number][2 * lane + 1] = second[lane].plus(second[lane + LANES / 2]);
                }
            }
        }
        let mut totals = *black_box(&all[0]);
        for column in 0..len % LANES {
            for (number, total) in totals.iter_mut().enumerate().take(results.len()) {
                *total = total.plus(map(part(number).1.item(column)));
            }
        }
        results.copy_from_slice(&totals[..results.len()]);
    }
}

/// Combines `map` of every item. `in_order` goes from first to last, which the compiler vectorizes only if exact.
#[inline(always)]
pub fn fold<R: Row, U: Copy>(
    row: R,
    in_order: bool,
    empty: U,
    map: impl Fn(R::Item) -> U + Copy,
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
    for index in 0..rest.len() {
        total = combine(total, map(rest.item(index)));
    }
    total
}

#[inline(always)]
fn in_lanes<const N: usize, R: Row, U: Copy>(
    row: R,
    empty: U,
    map: impl Fn(R::Item) -> U,
    combine: impl Fn(U, U) -> U,
) -> U {
    let mut lanes = [empty; N];
    row.in_chunks::<N>(
        #[inline(always)]
        |lane, item| lanes[lane] = combine(lanes[lane], map(item)),
    );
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
