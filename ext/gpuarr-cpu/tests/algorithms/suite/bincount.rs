use gpuarr_core::DType::{self, *};
use gpuarr_core::plan::Bincount;
use gpuarr_core::{Number, Plan, Scalar};

use super::{Bench, add, assert_holds, bytes};

/// Rows, their length, and bins.
const SHAPES: &[[usize; 3]] = &[
    [1, 1, 1],
    [1, 200_001, 3],
    [2, 70_000, 1_000],
    [1, 90_000, 5_000],
    [1, 30_000, 70_000],
    [3_000, 5, 7],
    [9, 700, 20],
];

fn bincount(bench: &mut Bench, shape: [usize; 3], values: &[Scalar], weights: &[Scalar], result: DType) -> Vec<u8> {
    let ([rows, len, bins], dtype) = (shape, values[0].dtype());
    let (from, values) = bench.input(0, &bytes(values), dtype.size());
    let (place, buffer) = bench.input(1, &bytes(weights), result.size());
    let weights = (!matches!(result, UInt32 | UInt64)).then_some(place);
    let plan = |to| Plan::Bincount(Bincount { dtype, rows, len, bins, from, weights, result, to });
    bench.run(&[&values, &buffer], rows * bins, result, plan)
}

/// Half of the values fall in the last bin.
fn skewed(bench: &mut Bench, dtype: DType, [rows, len, bins]: [usize; 3]) -> Vec<Scalar> {
    (0..rows * len).map(|_| Scalar::integer(dtype, bench.below(2 * bins).min(bins - 1) as i128)).collect()
}

pub fn counts_and_weights() {
    let mut bench = Bench::open();
    for (dtype, result) in [(Int32, UInt32), (Int64, UInt64), (Int32, Int64), (Int32, SFloat), (Int64, DFloat)] {
        for &shape @ [rows, len, bins] in SHAPES {
            let values = skewed(&mut bench, dtype, shape);
            let counted = matches!(result, UInt32 | UInt64);
            let weight = |_| if counted { Scalar::integer(result, 1) } else { bench.exact(result) };
            let weights: Vec<_> = (0..rows * len).map(weight).collect();
            let mut expected = vec![Number::Integer(0); rows * bins];
            for (at, (value, weight)) in values.iter().zip(&weights).enumerate() {
                let total = &mut expected[at / len * bins + value.get::<usize>()];
                *total = add(*total, weight.number());
            }
            assert_holds(&bincount(&mut bench, shape, &values, &weights, result), result, &expected, shape);
        }
    }
}

pub fn rounded_weights_repeat() {
    let mut bench = Bench::open();
    for shape in [[1, 200_000, 10], [1, 100_000, 50_000]] {
        let values = skewed(&mut bench, Int64, shape);
        let weights: Vec<_> = values.iter().map(|_| Scalar::float(DFloat, bench.random() as f64)).collect();
        let [first, second] = [0; 2].map(|_| bincount(&mut bench, shape, &values, &weights, DFloat));
        assert!(first == second, "{shape:?}");
    }
}

pub fn each_bin_keeps_its_own_scale_and_special_values() {
    let mut bench = Bench::open();
    let (infinity, tiniest) = (f64::INFINITY, f64::from_bits(1));
    let bins: [&[f64]; 8] = [
        &[f64::MAX, f64::MAX / -2.0],
        &[tiniest, 3.0 * tiniest],
        &[1.0, f64::EPSILON],
        &[infinity, 1.0, infinity],
        &[-infinity, 1.0],
        &[infinity, -infinity],
        &[f64::NAN, 1.0],
        &[],
    ];
    let pairs = (0..).zip(bins).flat_map(|(bin, weights)| weights.iter().map(move |&weight| (bin, weight)));
    let (values, weights): (Vec<_>, Vec<_>) =
        pairs.map(|(bin, weight)| (Scalar::integer(Int32, bin), Scalar::float(DFloat, weight))).unzip();
    let result = bincount(&mut bench, [1, values.len(), bins.len()], &values, &weights, DFloat);
    for (found, weights) in super::numbers(DFloat, &result).iter().zip(bins) {
        let (found, expected) = (found.parts().0, weights.iter().sum::<f64>());
        assert!(found == expected || (found.is_nan() && expected.is_nan()), "{found} for {weights:?}");
    }
}
