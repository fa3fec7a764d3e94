//! Searches of a sorted table, for many values at a time so that their reads overlap.

use std::hint::select_unpredictable;
use std::ops::{Add, Div, Mul, Sub};

use bytemuck::Pod;
use gpuarr_core::plan::{Search, Seek};
use gpuarr_core::{Buffer, DType, Result, with_dtype};

use crate::threads::jobs::{JOB, each, read, write};

const LANES: usize = 32;
/// A guide with more buckets than this would not stay in the cache.
const MOST_BUCKETS: usize = 1 << 16;

trait Key: Pod + PartialOrd + Send + Sync {
    /// Rounds, but never out of order.
    fn approximate(self) -> f64;

    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }
}

macro_rules! keys {
    ($($t:ty),+) => {$(
        impl Key for $t {
            fn approximate(self) -> f64 {
                self as f64
            }
        }
    )+};
}

keys!(i32, i64, u64, f32, f64);

/// Narrows each search to a window of a table of numbers, by cutting their range into equal buckets. An evenly spread
/// table, such as a histogram's edges, leaves one comparison; the worst leaves the whole binary search.
struct Guide<'a, T> {
    sorted: &'a [T],
    low: f64,
    scale: f64,
    /// For each bucket, the start of a window that holds all of its entries.
    starts: Vec<usize>,
    window: usize,
}

impl<'a, T: Key> Guide<'a, T> {
    /// Making buckets reads every entry, which only enough `searches` pay for.
    fn new(sorted: &'a [T], searches: usize) -> Self {
        let mut guide = Guide { sorted, low: 0.0, scale: 0.0, starts: vec![0], window: sorted.len() };
        let [first, .., last] = sorted else { return guide };
        if searches < sorted.len() {
            return guide;
        }
        let mut sizes = vec![0; MOST_BUCKETS.min(4 * sorted.len())];
        guide.starts.resize(sizes.len(), 0);
        (guide.low, guide.scale) =
            (first.approximate(), sizes.len() as f64 / (last.approximate() - first.approximate()));
        sorted.iter().for_each(|&entry| sizes[guide.bucket(entry)] += 1);
        guide.window = sizes.iter().copied().max().unwrap_or(0);
        let mut before = 0;
        for (start, size) in guide.starts.iter_mut().zip(sizes) {
            *start = (sorted.len() - guide.window).min(before);
            before += size;
        }
        guide
    }

    /// A higher value never has a lower bucket: an infinite range, or none, gives NaN only where 0 keeps that true.
    #[inline(always)]
    fn bucket(&self, value: T) -> usize {
        (((value.approximate() - self.low) * self.scale) as u32 as usize).min(self.starts.len() - 1)
    }

    /// How many entries are below each value, or not above it if `EQUALS`.
    fn count_before<const EQUALS: bool>(&self, values: &[T; LANES]) -> [usize; LANES] {
        let (sorted, mut len) = (self.sorted, self.window);
        let mut starts = values.map(|value| self.starts[self.bucket(value)]);
        while len > 0 {
            let (probe, step) = (len / 2, (len / 2).max(1));
            for (start, &value) in starts.iter_mut().zip(values) {
                let entry = sorted[*start + probe];
                *start =
                    select_unpredictable(if EQUALS { entry <= value } else { entry < value }, *start + step, *start);
            }
            len -= step;
        }
        starts
    }
}

pub fn run(plan: &Search, buffers: &[&Buffer]) -> Option<Result<()>> {
    if let Some(heights) = plan.heights {
        return with_dtype!(Floats, plan.dtype, T => Some(read(buffers, heights, plan.entries, |heights: &[T]| {
            answer(plan, buffers, |sorted, value, count| height(sorted, heights, value, count))
        })), else None);
    }
    with_dtype!([Int32 i32, Int64 i64, UInt64 u64, SFloat f32, DFloat f64], plan.dtype, T => match plan.result {
        DType::Int32 => Some(answer(plan, buffers, |_, _: T, count| count as i32)),
        DType::Int64 => Some(answer(plan, buffers, |_, _: T, count| count as i64)),
        DType::Bit => Some(answer(plan, buffers, |sorted: &[T], value, count| {
            u8::from(sorted[count.min(sorted.len() - 1)].eq(&value))
        })),
        _ => None,
    }, else None)
}

/// Writes what `finish` makes of the table, each value, and the number of entries that come before that value.
fn answer<T: Key, R: Pod + Send>(
    plan: &Search,
    buffers: &[&Buffer],
    finish: impl Fn(&[T], T, usize) -> R + Sync,
) -> Result<()> {
    let nanos = plan.len * (1 + plan.entries.ilog2() as usize / 2);
    read(buffers, plan.sorted, plan.entries, |sorted: &[T]| {
        let numbers = sorted.partition_point(|entry| !entry.is_nan());
        let guide = Guide::new(&sorted[..numbers], plan.len);
        let count = if plan.seek.passes_equals() { Guide::count_before::<true> } else { Guide::count_before::<false> };
        let before_nan = if plan.seek == Seek::Last { sorted.len() } else { numbers };
        read(buffers, plan.values, plan.len, |values: &[T]| {
            write(buffers, plan.to, plan.len, |to: &mut [R]| {
                each(to.chunks_mut(JOB / 4).zip(values.chunks(JOB / 4)), nanos, |(to, values)| {
                    for (to, values) in to.chunks_mut(LANES).zip(values.chunks(LANES)) {
                        let lanes = values.try_into().unwrap_or_else(|_| {
                            std::array::from_fn::<T, LANES, _>(|lane| values[lane.min(values.len() - 1)])
                        });
                        for ((to, value), count) in to.iter_mut().zip(lanes).zip(count(&guide, &lanes)) {
                            *to = finish(sorted, value, if value.is_nan() { before_nan } else { count });
                        }
                    }
                    Ok(())
                })
            })
        })
    })
}

/// See [`Seek::Height`].
#[inline(always)]
fn height<T>(sorted: &[T], heights: &[T], value: T, count: usize) -> T
where
    T: Key + Add<Output = T> + Sub<Output = T> + Mul<Output = T> + Div<Output = T>,
{
    let (low, high) = (count.saturating_sub(1), count.min(sorted.len() - 1));
    if value.is_nan() {
        return value;
    } else if low == high || sorted[low] == value || heights[low] == heights[high] {
        return heights[low];
    }
    let slope = (heights[high] - heights[low]) / (sorted[high] - sorted[low]);
    let from = |end: usize| slope * (value - sorted[end]) + heights[end];
    if from(low).is_nan() { from(high) } else { from(low) }
}
