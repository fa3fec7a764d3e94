//! Plans in pieces: on either device they must give what the whole plan gives.

use gpuarr_core::plan::{Correlate, Dense, Matmul, Strided};
use gpuarr_core::{Backend, DType, Number, Op, Plan, Reduction, Scalar};
use gpuarr_cuda::watchdog::Watchdog;

use crate::case::{Case, Fill, Memory, Random, Setting, View, whole};
use crate::ops::program;
use crate::{gpu, loops};

const H100: Watchdog = Watchdog { most_steps: 2e4, multiprocessors: 132, single_to_double_ratio: 2 };
/// A GeForce RTX 3060, with the usual limit.
const CONSUMER: Watchdog = Watchdog { most_steps: 3.5e11, multiprocessors: 28, single_to_double_ratio: 64 };

/// Sums of these show the order of their additions.
fn rounded(random: &mut Random, _: DType) -> Number {
    Number::Float(random.below(1 << 30) as f64 / 1e6 - 500.0)
}

fn filled(plan: Plan, dtype: DType, lengths: [usize; 3], fill: Fill) -> Case {
    let mut random = Random(7);
    let mut element = || Scalar::new(dtype, fill(&mut random, dtype)).bytes().to_vec();
    let memory = lengths.map(|len| Memory { dtype, bytes: (0..len).flat_map(|_| element()).collect() });
    Case { plan, memory: memory.into(), tolerance: 0.0 }
}

fn products() -> impl Iterator<Item = Case> {
    [[1, 70, 50, 90], [5, 9, 40, 31]].into_iter().map(|[batch, m, k, n]| {
        let operand = |slot, rows: usize, columns: usize| {
            let strides = [rows * columns, columns, 1].iter().map(|&stride| 4 * stride as isize).collect();
            Strided { slot, offset: 0, strides }
        };
        let (dtype, left, right, to) = (DType::Int32, operand(0, m, k), operand(1, k, n), Dense { slot: 2, offset: 0 });
        let plan = Plan::Matmul(Matmul { dtype, batch, m, k, n, left, right, to });
        filled(plan, dtype, [batch * m * k, batch * k * n, batch * m * n], whole)
    })
}

fn correlations(fill: Fill) -> impl Iterator<Item = Case> {
    let sizes = [[1, 9000, 300, 300, 0], [1, 9000, 2500, 2500, 2499], [7, 500, 90, 50, 45]];
    sizes.into_iter().map(move |[rows, len, taps, span, lead]| {
        let ([from, weights, to], count) = ([0, 1, 2].map(|slot| Dense { slot, offset: 0 }), len + 2 * lead + 1 - taps);
        let plan = Correlate { dtype: DType::SFloat, rows, len, from, taps, span, weights, lead, count, to };
        let lengths = [rows * len, taps, rows * plan.pieces() * count];
        filled(Plan::Correlate(plan), DType::SFloat, lengths, fill)
    })
}

fn sums(fill: Fill) -> impl Iterator<Item = Case> {
    let sum = program(|builder| {
        vec![(builder.load(0, DType::SFloat) * builder.load(1, DType::SFloat)).reduce(Reduction::Sum)]
    });
    let shapes: [&[usize]; 4] = [&[40_000, 12], &[3000, 700], &[64, 9001], &[9, 500, 130]];
    shapes.into_iter().flat_map(move |shape| {
        let orders: [&[usize]; 2] = if shape.len() == 2 { [&[0, 1], &[1, 0]] } else { [&[0, 1, 2], &[2, 0, 1]] };
        orders.map(|order| Setting { shape, order, reduced: 1, views: &[View::Dense] }.case(sum.clone(), fill, 0.0))
    })
}

/// `fewest` of the cases must be split.
fn check(watchdog: Watchdog, backend: &'static dyn Backend, cases: impl Iterator<Item = Case>, fewest: usize) {
    let mut count = 0;
    for (case, pieces) in cases.filter_map(|case| watchdog.split(&case.plan).map(|pieces| (case, pieces))) {
        let (got, wanted) = (case.run_instead(&pieces, backend).unwrap(), case.run(backend).unwrap());
        Case { tolerance: 0.0, ..case }.check(&got, &wanted).unwrap();
        count += 1;
    }
    assert!(count >= fewest, "only {count} were split");
}

fn check_all(watchdog: Watchdog, backend: &'static dyn Backend, fill: Fill) {
    check(watchdog, backend, loops::maps().step_by(3), 20);
    check(watchdog, backend, loops::packed_tiles().step_by(4), 5);
    check(watchdog, backend, sums(fill), 3);
    check(watchdog, backend, products().chain(correlations(fill)), 5);
}

#[test]
fn pieces_cover_the_plan() {
    let _turn = crate::turn();
    check_all(H100, gpuarr_cpu::backend(), whole);
}

#[test]
#[ignore = "needs a GPU"]
fn pieces_give_the_same_bits() {
    let (gpu, _turn) = gpu();
    let watchdog = Watchdog { multiprocessors: gpu.driver.multiprocessors, ..H100 };
    check_all(watchdog, gpu, rounded);
    check(watchdog, gpu, loops::passes().step_by(7).chain(loops::statistics(loops::ROWS).step_by(7)), 3);
}

/// The sum over `j` of `exp(x[i] - x[j])`, for each `i` or for all.
fn pairs(dtype: DType, count: usize, reduced: usize) -> Plan {
    let sum = program(|builder| {
        vec![(builder.load(0, dtype) - builder.load(1, dtype)).unary(Op::Exp).reduce(Reduction::Sum)]
    });
    let views = &[View::Broadcast(2), View::Broadcast(1)];
    Setting { shape: &[count, count], order: &[0, 1], reduced, views }.plan(sum).0
}

#[test]
fn slow_doubles_take_more_pieces() {
    let [single, double] =
        [DType::SFloat, DType::DFloat].map(|dtype| CONSUMER.split(&pairs(dtype, 300_000, 1)).unwrap());
    assert!(single.len() >= 4 && double.len() >= 32 * single.len(), "{} and {}", single.len(), double.len());
}

#[test]
fn a_plan_stays_whole_if_it_is_short_or_would_add_in_another_order() {
    assert!(CONSUMER.split(&pairs(DType::SFloat, 10_000, 1)).is_none());
    assert!(CONSUMER.split(&pairs(DType::SFloat, 300_000, 2)).is_none());
    // Many blocks share each of a few long rows, and with fewer rows more would.
    let sum = program(|builder| vec![builder.load(0, DType::SFloat).reduce(Reduction::Sum)]);
    let (few_rows, _) = Setting { shape: &[8, 1 << 24], order: &[0, 1], reduced: 1, views: &[View::Dense] }.plan(sum);
    assert!(H100.split(&few_rows).is_none());
}
