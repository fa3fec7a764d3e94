use gpuarr_core::backend::Flat;
use gpuarr_core::{DType, Family, Number, Op, Reduction, Scalar};

use crate::reference;
use crate::support::{Case, Random, Setting, buffer, packed};

const HIGHEST: Reduction = Reduction::Extreme { highest: true, propagate_nan: false };
const FIRST_LOWEST: Reduction = Reduction::Position { highest: false, propagate_nan: false };
const DEVIATIONS: Reduction = Reduction::Deviations { skip_nan: false };
/// Rows and their length, on both sides of each change of strategy.
const MATRICES: [[usize; 2]; 12] = [
    [1, 1],
    [700, 2],
    [700, 3],
    [700, 4],
    [90, 7],
    [50, 16],
    [9, 100],
    [3, 2500],
    [2, 4100],
    [1, 70_001],
    [3, 20_000],
    [2100, 40],
];

type Values = fn(&mut Random, DType) -> Scalar;

/// Has ties, and NaNs so common or so rare that rows have none, some or nothing else.
fn with_nans<const PER_THOUSAND: usize>(random: &mut Random, dtype: DType) -> Scalar {
    if random.below(1000) < PER_THOUSAND {
        Scalar::float(dtype, f64::NAN)
    } else {
        Scalar::integer(dtype, random.below(5000) as i128 - 2500)
    }
}

/// The worst number for one of the extremes, among NaNs.
fn infinities<const SIGN: i8>(random: &mut Random, dtype: DType) -> Scalar {
    Scalar::float(dtype, if random.below(100) == 0 { f64::from(SIGN) * f64::INFINITY } else { f64::NAN })
}

/// Products of these are exact in any order, and never zero.
fn units(random: &mut Random, dtype: DType) -> Scalar {
    let (re, im) =
        random.pick(&[(1.0, 0.0), (-1.0, 0.0), (0.0, 1.0), (0.0, -1.0)][..if dtype.is_complex() { 4 } else { 2 }]);
    Scalar::new(dtype, Number::Complex(if dtype.is_integer() { 2.0 + 5.0 * re } else { re }, im))
}

fn variants(dtype: DType) -> Vec<(Reduction, Values)> {
    let mut variants: Vec<(Reduction, Values)> = Vec::new();
    let floats = Family::Floats.contains(dtype);
    if floats || dtype.is_complex() || (dtype.is_integer() && dtype.size() == 8) {
        variants.extend([(Reduction::Sum, Random::small as Values), (Reduction::Product, units)]);
    }
    let data: &[Values] =
        if floats { &[with_nans::<0>, with_nans::<2>, with_nans::<900>, with_nans::<1000>] } else { &[Random::any] };
    for (&values, flag) in data.iter().flat_map(|values| [(values, false), (values, true)]) {
        for highest in [false, true].into_iter().filter(|_| dtype.range().is_some() || floats) {
            variants.push((Reduction::Extreme { highest, propagate_nan: flag }, values));
            variants.push((Reduction::Position { highest, propagate_nan: flag }, values));
        }
        variants.extend(floats.then_some((Reduction::Deviations { skip_nan: flag }, values)));
    }
    for propagate_nan in [false, true].into_iter().filter(|_| floats) {
        variants.push((Reduction::Extreme { highest: true, propagate_nan }, infinities::<-1>));
        variants.push((Reduction::Position { highest: false, propagate_nan }, infinities::<1>));
    }
    variants
}

/// Makes memory run along the rows' axis, in a case whose first input is a contiguous matrix.
fn down_columns(mut case: Case) -> Case {
    let (rows, strides) = (case.plan.shape[0] as isize, &mut case.plan.inputs[0].strides);
    (strides[0], strides[1]) = (strides[1], strides[1] * rows);
    case
}

#[test]
fn every_reduction_matches_the_reference_along_rows_and_down_columns() {
    let random = &mut Random(10);
    for &dtype in DType::ALL {
        for ((reduction, values), shape) in
            variants(dtype).into_iter().flat_map(|pair| MATRICES.map(|shape| (pair, shape)))
        {
            let setting = Setting { shape: &shape, reduced: 1, awkward: false, values };
            let case = setting.case(random, |b| vec![b.load(0, dtype).reduce(reduction)]);
            let tolerance = if matches!(reduction, Reduction::Deviations { .. }) { 1e-5 } else { 1e-30 };
            case.check(tolerance);
            down_columns(case).check(tolerance);
        }
    }
}

#[test]
fn reductions_share_a_pass_with_side_stores_and_an_epilogue_on_any_strides() {
    let random = &mut Random(11);
    for _ in 0..500 {
        let mut shape: Vec<usize> = (0..2 + random.below(3)).map(|_| random.pick(&[2, 3, 5, 17, 40])).collect();
        let (axis, reduced) = (random.below(shape.len()), 1 + random.below(shape.len() - 1));
        shape[axis] = 1;
        shape[axis] = random.pick(&[1, 33, 300, 5000]).min(50_000 / shape.iter().product::<usize>()).max(1);
        let dtype = random.pick(&[DType::SFloat, DType::DFloat, DType::Int64]);
        let case = Setting { shape: &shape, reduced, awkward: true, values: Random::small }.case(random, |b| {
            let (product, scale) = (b.load(0, dtype) * b.load(1, dtype), b.scalar(0, dtype));
            let (sum, count) = (product.reduce(Reduction::Sum), scale.reduce(Reduction::Sum));
            vec![sum, product, (sum - product.reduce(HIGHEST)) * scale + count, product.reduce(FIRST_LOWEST)]
        });
        case.check(1e-30);
    }
}

#[test]
fn bytes_are_summed_whatever_else_needs_their_cast() {
    let random = &mut Random(16);
    for (shape, dtype) in MATRICES.into_iter().flat_map(|shape| [(shape, DType::Bit), (shape, DType::UInt8)]) {
        for others in 0..3 {
            let case = Setting { shape: &shape, reduced: 1, awkward: false, values: Random::any }.case(random, |b| {
                let wide = b.load(0, dtype).cast(DType::Int64);
                [wide.reduce(Reduction::Sum), wide.reduce(HIGHEST), wide][..=others].to_vec()
            });
            case.check(0.0);
            down_columns(case).check(0.0);
        }
    }
}

#[test]
fn a_lone_bit_decides_a_long_row_and_side_stores_are_still_whole() {
    let len = 1 << 20;
    for (highest, at) in [false, true].into_iter().flat_map(|flag| [0, 4096, 200_000, len - 1].map(|at| (flag, at))) {
        for others in 0..2 {
            let setting = Setting { shape: &[1, len], reduced: 1, awkward: false, values: Random::any };
            let mut case = setting.case(&mut Random(17), |b| {
                let flipped = b.load(0, DType::Bit).unary(Op::Not);
                [flipped.reduce(Reduction::Extreme { highest, propagate_nan: false }), flipped][..=others].to_vec()
            });
            case.memory[0].fill(highest.into());
            case.memory[0][case.plan.inputs[0].offset as usize + at] ^= 1;
            case.check(0.0);
        }
    }
}

#[test]
fn rows_take_several_passes() {
    let random = &mut Random(12);
    let longest = gpuarr_cpu::backend().longest_row();
    for shape in
        [&[500, 2][..], &[500, 3], &[7, 90, 4], &[200, 10], &[30, 100], &[5, 1024], &[2, 3, 5000], &[1, longest]]
    {
        for awkward in [false, true, true] {
            let case = Setting { shape, reduced: 1, awkward, values: Random::small }.case(random, |b| {
                let x = b.load(0, DType::SFloat);
                let gap = (x - x.reduce(HIGHEST)).unary(Op::Abs) + 1.0;
                let total = gap.reduce(Reduction::Sum) * 2.0;
                vec![gap / total, total, (gap * total - x).reduce(FIRST_LOWEST)]
            });
            case.check(0.0);
        }
    }
}

#[test]
fn single_precision_sums_do_not_drift() {
    for shape in [[1, 3_000_000], [3, 1_000_000], [4, 4096]] {
        let setting =
            Setting { shape: &shape, reduced: 1, awkward: false, values: |_, dtype| Scalar::float(dtype, 0.1) };
        let case = setting.case(&mut Random(13), |b| vec![b.load(0, DType::SFloat).reduce(Reduction::Sum)]);
        case.check(1e-6);
        down_columns(case).check(1e-6);
    }
}

#[test]
fn deviations_survive_a_huge_mean() {
    let values: Values = |random, dtype| Scalar::float(dtype, 1e6 + random.fraction());
    for shape in MATRICES {
        let setting = Setting { shape: &shape, reduced: 1, awkward: false, values };
        let case = setting.case(&mut Random(14), |b| vec![b.load(0, DType::SFloat).reduce(DEVIATIONS)]);
        case.check(2e-6);
        down_columns(case).check(2e-6);
    }
}

#[test]
fn shortcuts_reduce_and_multiply() {
    let (host, random) = (gpuarr_cpu::backend(), &mut Random(15));
    for (dtype, len) in [DType::Int8, DType::UInt32, DType::SFloat, DType::DFloat].into_iter().zip([9, 700, 500, 3]) {
        let values: Vec<Scalar> = (0..len).map(|_| random.small(dtype)).collect();
        let array = buffer(&packed(values.clone()));
        let array = Flat::Elements(&array, 0);
        let wide = if dtype.is_float() { dtype } else { dtype.promote(DType::UInt64) };
        for (reduction, result) in [(Reduction::Sum, wide), (HIGHEST, dtype), (FIRST_LOWEST, DType::Int64)] {
            assert_eq!(
                host.reduce_flat(reduction, dtype, len, array),
                Some(reference::reduce(reduction, result, &values))
            );
        }
        let squares = values.iter().map(|value| value.number().truncate(dtype).pow(2)).sum();
        assert_eq!(host.dot_flat(dtype, len, array, array), Some(Scalar::integer(dtype, squares)));
    }
}
