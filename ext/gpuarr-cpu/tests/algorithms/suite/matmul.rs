use gpuarr_core::DType::{self, *};
use gpuarr_core::plan::{Matmul, Strided};
use gpuarr_core::{Buffer, Dims, Number, Plan, Scalar};

use super::{Bench, add, assert_holds, bytes, multiply};

/// Batch, m, k and n.
const SHAPES: &[[usize; 4]] = &[
    [1, 1, 1, 1],
    [1, 1, 8, 1],
    [1, 1, 70_001, 1],
    [1, 3, 4, 5],
    [1, 40, 1, 50],
    [1, 900, 500, 1],
    [1, 1, 500, 900],
    [1, 500, 40, 3],
    [1, 5, 20_000, 7],
    [2, 130, 140, 150],
    [700, 3, 3, 3],
    [40, 17, 19, 21],
];

struct Operand {
    strided: Strided,
    buffer: Buffer,
    /// In row-major order, for every matrix of the batch.
    numbers: Vec<Number>,
}

/// Matrices with padded rows or columns, and now and then only one for the whole batch.
fn operand(bench: &mut Bench, slot: usize, dtype: DType, [batch, rows, columns]: [usize; 3], turned: bool) -> Operand {
    let line = if turned { rows } else { columns };
    let pitch = if line.is_power_of_two() { line } else { line + bench.below(2) * 3 };
    let span = pitch * if turned { columns } else { rows };
    let [down, across] = if turned { [1, pitch] } else { [pitch, 1] };
    let strides = [if bench.below(4) == 0 { 0 } else { span }, down, across];
    let elements: Vec<_> = (0..batch * span).map(|_| bench.exact(dtype)).collect();
    let place = |at: usize| at / (rows * columns) * strides[0] + at / columns % rows * down + at % columns * across;
    let numbers = (0..batch * rows * columns).map(|at| elements[place(at)].number()).collect();
    let (dense, buffer) = bench.input(slot, &bytes(&elements), dtype.size());
    let strides = strides.iter().map(|stride| (stride * dtype.size()) as isize).collect();
    Operand { strided: Strided { slot, offset: dense.offset as isize, strides }, buffer, numbers }
}

fn check(bench: &mut Bench, dtype: DType, shape @ [batch, m, k, n]: [usize; 4], turned: [bool; 2]) {
    let left = operand(bench, 0, dtype, [batch, m, k], turned[0]);
    let right = operand(bench, 1, dtype, [batch, k, n], turned[1]);
    let element = |at: usize| {
        let (row, column) = (&left.numbers[at / n * k..][..k], &right.numbers[at / (m * n) * k * n + at % n..]);
        row.iter().zip(column.iter().step_by(n)).map(|(&a, &b)| multiply(a, b)).fold(Number::Integer(0), add)
    };
    let expected: Vec<_> = (0..batch * m * n).map(element).collect();
    let plan = |to| Plan::Matmul(Matmul { dtype, batch, m, k, n, left: left.strided, right: right.strided, to });
    let result = bench.run(&[&left.buffer, &right.buffer], expected.len(), dtype, plan);
    assert_holds(&result, dtype, &expected, (shape, turned));
}

fn check_all(dtypes: &[DType]) {
    let mut bench = Bench::open();
    for &dtype in dtypes {
        for &shape in SHAPES {
            for turned in [[false, false], [false, true], [true, false], [true, true]] {
                check(&mut bench, dtype, shape, turned);
            }
        }
    }
}

pub fn integers_wrap() {
    check_all(&[Int8, UInt16, Int32, Int64]);
}

pub fn floats_in_every_layout() {
    check_all(&[SFloat, DFloat, SComplex, DComplex, HFloat, BFloat]);
}

pub fn large_tiles_with_columns_a_power_of_two_apart() {
    let mut bench = Bench::open();
    check(&mut bench, SFloat, [1, 512, 260, 512], [true, false]);
}

pub fn floats_keep_every_bit() {
    let mut bench = Bench::open();
    let side = 256;
    let elements: Vec<_> = (0..side * side).map(|_| Scalar::float(SFloat, (bench.random() >> 40) as f64)).collect();
    let identity: Vec<_> = (0..side * side).map(|at| Scalar::integer(SFloat, (at % (side + 1) == 0).into())).collect();
    let [(left, first), (right, second)] = [(0, &elements), (1, &identity)].map(|(slot, elements)| {
        let (dense, buffer) = bench.input(slot, &bytes(elements), 4);
        let strides = Dims::from_slice(&[0, 4 * side as isize, 4]);
        (Strided { slot, offset: dense.offset as isize, strides }, buffer)
    });
    let plan = |to| Plan::Matmul(Matmul { dtype: SFloat, batch: 1, m: side, k: side, n: side, left, right, to });
    assert!(bench.run(&[&first, &second], side * side, SFloat, plan) == bytes(&elements));
}
