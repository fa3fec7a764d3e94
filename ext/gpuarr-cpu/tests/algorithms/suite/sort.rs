use std::cmp::Ordering;

use gpuarr_core::DType::{self, *};
use gpuarr_core::plan::Sort;
use gpuarr_core::{Number, Plan, Scalar};

use super::{Bench, assert_holds, bytes, numbers};

const SHAPES: &[(usize, usize)] = &[
    (1, 1),
    (900, 3),
    (70, 16),
    (50, 31),
    (40, 100),
    (9, 257),
    (5, 1000),
    (3, 4096),
    (9, 9_001),
    (2, 17_408),
    (1, 70_001),
];

#[derive(Clone, Copy, Debug)]
enum Data {
    /// Any bits at all.
    Random,
    /// Extremes, zeros and NaNs of both signs.
    Special,
    /// A few leading bits, and differences only in the lowest.
    Clustered,
    Descending,
    Constant,
}

fn element(dtype: DType, data: Data, at: usize, random: u64) -> Scalar {
    let of_bits = |bits: u64| Scalar::from_bytes(dtype, &bits.to_le_bytes()[..dtype.size()]);
    let sign = 1 << (8 * dtype.size() - 1);
    let infinity = Scalar::float(dtype, f64::INFINITY).get::<u64>();
    match data {
        Data::Random => of_bits(random),
        Data::Special => {
            of_bits([0, 1, infinity, infinity.wrapping_add(1), sign - 1][random as usize % 5] ^ (random >> 8 & sign))
        }
        Data::Clustered => of_bits(random & (sign | sign >> 3 | 0xff)),
        Data::Descending => Scalar::integer(dtype, 1000 - at as i128),
        Data::Constant => of_bits(sign - 1),
    }
}

fn compare(a: Number, b: Number) -> Ordering {
    match (a, b) {
        (Number::Integer(a), Number::Integer(b)) => a.cmp(&b),
        (Number::Float(a), Number::Float(b)) => a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan())),
        _ => unreachable!(),
    }
}

fn check(bench: &mut Bench, dtype: DType, (rows, len): (usize, usize), data: Data, index: DType) {
    let elements: Vec<_> = (0..rows * len).map(|at| element(dtype, data, at, bench.random())).collect();
    let values: Vec<_> = elements.iter().map(Scalar::number).collect();
    let mut order: Vec<usize> = (0..rows * len).collect();
    order.chunks_mut(len).for_each(|row| row.sort_by(|&a, &b| compare(values[a], values[b])));
    let (from, buffer) = bench.input(0, &bytes(&elements), dtype.size());
    let plan = |positions, to| Plan::Sort(Sort { dtype, rows, len, from, to, positions, settled: 0 });
    let case = (dtype, rows, len, data);

    let sorted = bench.run(&[&buffer], rows * len, dtype, |to| plan(None, to));
    for (at, found) in numbers(dtype, &sorted).into_iter().enumerate() {
        assert!(compare(found, values[order[at]]).is_eq(), "element {at} of {case:?} is {found:?}");
    }
    let checksum = |bytes: &[u8]| bytes.iter().map(|&byte| u64::from(byte).pow(2)).sum::<u64>();
    assert_eq!(checksum(&sorted), checksum(&bytes(&elements)), "{case:?} changed a sign or a NaN");

    let positions: Vec<_> = order.iter().map(|at| Number::Integer((at % len) as i128)).collect();
    assert_holds(&bench.run(&[&buffer], rows * len, index, |to| plan(Some(index), to)), index, &positions, case);
}

pub fn values_and_stable_positions() {
    let mut bench = Bench::open();
    for (dtype, index) in
        [(SFloat, Int32), (DFloat, Int64), (Int8, Int32), (UInt8, Int32), (UInt16, Int64), (Int64, Int32)]
    {
        for &shape in SHAPES {
            for data in [Data::Random, Data::Special, Data::Clustered] {
                check(&mut bench, dtype, shape, data, index);
            }
        }
    }
}

pub fn long_rows_of_any_pattern() {
    let mut bench = Bench::open();
    for data in [Data::Random, Data::Special, Data::Descending, Data::Constant] {
        for dtype in [Int16, Int32, UInt64] {
            check(&mut bench, dtype, (if dtype == Int32 { 2 } else { 1 }, 300_007), data, Int32);
        }
    }
}

pub fn every_short_length() {
    let mut bench = Bench::open();
    for len in (1..280).chain((280..9_000).step_by(331)) {
        check(&mut bench, SFloat, (3, len), Data::Random, Int32);
    }
    for len in 2..20 {
        check(&mut bench, DFloat, (50, len), Data::Clustered, Int64);
    }
}
