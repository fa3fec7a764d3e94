use gpuarr_core::backend::Flat;
use gpuarr_core::plan::Strided;
use gpuarr_core::{Builder, DType, Op, Scalar, Term};

use crate::math::BOUNDS;
use crate::support::{Random, Setting, buffer, contents};

const ODD_LENGTH: Setting = Setting { shape: &[1237], reduced: 0, awkward: false, values: Random::any };

/// Those that run on whole complex numbers.
const COMPLEX_OPS: &[Op] = &[Op::Add, Op::Subtract, Op::Multiply, Op::Square, Op::Negate, Op::Conjugate, Op::TimesI];

fn primitives() -> impl Iterator<Item = (Op, DType)> {
    let pairs = Op::ALL.iter().flat_map(|&op| DType::ALL.iter().map(move |&dtype| (op, dtype)));
    // The specs hold draws to their distributions, and special functions to exact values.
    let draws = [Op::Radius, Op::CosOfTurns, Op::GammaDraw, Op::PoissonDraw, Op::BinomialDraw];
    let special = [Op::ErfInverse, Op::NormalCdf, Op::NormalQuantile, Op::Gamma, Op::LogGamma];
    pairs.filter(move |(op, dtype)| op.is_primitive(*dtype) && !draws.contains(op) && !special.contains(op))
}

pub fn exact_primitives() -> impl Iterator<Item = (Op, DType)> {
    primitives().filter(|(op, dtype)| !(dtype.is_float() && BOUNDS.iter().any(|bound| bound.0 == *op)))
}

/// Loads, with a scalar as the argument numbered `uniform`.
pub fn arguments(builder: &Builder, count: usize, dtype: DType, uniform: usize) -> Vec<Term<'_>> {
    let load = |index: usize| builder.load(index - usize::from(index > uniform), dtype);
    (0..count).map(|index| if index == uniform { builder.scalar(0, dtype) } else { load(index) }).collect()
}

#[test]
fn every_exact_op_matches_the_reference_on_arrays_and_scalars() {
    let random = &mut Random(1);
    for (op, dtype) in exact_primitives() {
        let divisors = if matches!(op, Op::Divide | Op::Remainder) { 60 } else { 3 };
        for uniform in [2, 0].into_iter().chain(vec![1; divisors]) {
            ODD_LENGTH.case(random, |b| vec![b.apply(op, &arguments(b, op.arity(), dtype, uniform))]).check(0.0);
        }
    }
}

#[test]
fn every_cast_matches_the_reference() {
    let random = &mut Random(2);
    let moderate =
        Setting { values: |random, dtype| Scalar::float(dtype, 600.0 * random.fraction() - 300.0), ..ODD_LENGTH };
    for (&from, &to) in DType::ALL.iter().flat_map(|from| DType::ALL.iter().map(move |to| (from, to))) {
        for setting in [&ODD_LENGTH, &moderate] {
            setting.case(random, |b| vec![b.load(0, from).cast(to)]).check(0.0);
        }
    }
}

#[test]
fn selections_take_arrays_and_scalars_of_every_dtype() {
    let random = &mut Random(3);
    for &dtype in DType::ALL {
        let case = ODD_LENGTH.case(random, |b| {
            let (mask, array, other) = (b.load(0, DType::Bit), b.load(1, dtype), b.load(2, dtype));
            let (scalar, second, flag) = (b.scalar(0, dtype), b.scalar(1, dtype), b.scalar(2, DType::Bit));
            let pairs = [(array, other), (array, scalar), (scalar, other), (scalar, second)];
            pairs.into_iter().flat_map(|(chosen, other)| [mask, flag].map(|mask| mask.select(chosen, other))).collect()
        });
        case.check(0.0);
    }
}

#[test]
fn maps_read_and_write_any_strides() {
    let random = &mut Random(4);
    for _ in 0..600 {
        let mut shape: Vec<usize> = (0..=random.below(4)).map(|_| random.pick(&[2, 3, 4, 5, 17])).collect();
        let axis = random.below(shape.len());
        shape[axis] = random.pick(&[1, 9, 33, 130, 700, 2100]).min(60_000 / shape.iter().product::<usize>()).max(1);
        let dtype = random.pick(&[DType::UInt8, DType::Int16, DType::SFloat, DType::DFloat, DType::DComplex]);
        let case = Setting { shape: &shape, reduced: 0, awkward: true, values: Random::any }.case(random, |b| {
            let (x, y, scale) = (b.load(0, dtype), b.load(1, dtype), b.scalar(0, dtype) + 1.0);
            let product = x * y;
            vec![(product + x * scale) * (product - y), product, product, x, scale, b.offset(2)]
        });
        case.check(0.0);
    }
}

#[test]
fn maps_turn_transposed_inputs_at_every_edge() {
    let random = &mut Random(8);
    let shapes = [[32, 32], [70, 143], [65, 144], [33, 257], [130, 271], [47, 600], [3, 20_001], [7, 17_000]];
    let dtypes = [DType::UInt8, DType::Int16, DType::SFloat, DType::DFloat, DType::DComplex];
    let small = shapes.into_iter().flat_map(|shape| dtypes.map(|dtype| (shape, dtype)));
    for (shape, dtype) in small.chain([([1100, 1001], DType::DFloat)]) {
        for counts in [false, true] {
            let mut case = Setting { shape: &shape, ..ODD_LENGTH }.case(random, |b| {
                [b.load(0, dtype) - b.load(1, dtype)].into_iter().chain(counts.then(|| b.offset(2))).collect()
            });
            case.plan.inputs[0].strides = [dtype.size(), dtype.size() * shape[0]].map(|by| by as isize)[..].into();
            case.check(0.0);
        }
    }
}

#[test]
fn arithmetic_on_whole_complex_numbers_has_the_bits_of_the_formulas() {
    let random = &mut Random(9);
    for (dtype, other) in [(DType::SComplex, DType::DComplex), (DType::DComplex, DType::SComplex)] {
        for (op, uniform) in COMPLEX_OPS.iter().flat_map(|&op| [0, 1, 2].map(|uniform| (op, uniform))) {
            ODD_LENGTH.case(random, |b| vec![b.apply(op, &arguments(b, op.arity(), dtype, uniform))]).check(0.0);
        }
        let case = ODD_LENGTH.case(random, |b| {
            let (x, y, real) = (b.load(0, dtype), b.load(1, other).cast(dtype), b.load(2, dtype.real()).cast(dtype));
            vec![(x * y - x.unary(Op::Conjugate)) * real + x * x, -y]
        });
        case.check(0.0);
    }
}

#[test]
fn outputs_may_be_the_inputs() {
    let random = &mut Random(5);
    let mut case = Setting { shape: &[100_003], ..ODD_LENGTH }.case(random, |b| {
        let [x, y, z] = [0, 1, 2].map(|input| b.load(input, DType::Int32));
        vec![z * 3.0, z + y, x]
    });
    case.plan.outputs = [2, 0, 1].map(|input| case.plan.inputs[input].clone()).into();
    case.check(0.0);
}

#[test]
fn outputs_far_larger_than_the_caches_are_complete() {
    let setting = Setting { shape: &[1201, 1201], values: Random::small, ..ODD_LENGTH };
    setting.case(&mut Random(6), |b| vec![-b.load(0, DType::DFloat), b.offset(1)]).check(0.0);
}

#[test]
fn philox_gives_the_published_answers() {
    let answers: [(u64, u64, u64); 3] = [
        (0, 0, 0x6cd10df2_ff1dae59),
        (u64::MAX, 0xffffffff, 0xab4fd7ad_2c3f628b),
        (0x85a308d3_243f6a88, 0x13198a2e, 0xf62a4c12_dd7ce038),
    ];
    for (counter, key, answer) in answers {
        let (to, operands) =
            (buffer(&[0; 8]), [counter, key].map(|word| Flat::Scalar(Scalar::of(DType::UInt64, word))));
        assert!(gpuarr_cpu::backend().apply_flat(Op::Philox, DType::UInt64, 1, &operands, &to));
        assert_eq!(contents(&to), answer.to_ne_bytes());
    }
}

#[test]
fn shortcuts_give_a_plans_bits_at_any_length() {
    let random = &mut Random(7);
    let pairs = |ops: &'static [Op], dtypes: &'static [DType]| {
        ops.iter().flat_map(move |&op| dtypes.iter().map(move |&dtype| (op, dtype)))
    };
    let tests = &[Op::SignBit, Op::IsFinite, Op::IsInfinite, Op::IsPositiveInfinity, Op::IsNegativeInfinity];
    let formulas = pairs(COMPLEX_OPS, &[DType::SComplex, DType::DComplex])
        .chain(pairs(tests, &[DType::SFloat, DType::DFloat]))
        .chain(pairs(&[Op::Sign, Op::Reciprocal], &[DType::SFloat, DType::DFloat]))
        .chain(pairs(&[Op::Sign], &[DType::Int8, DType::UInt8, DType::Int64, DType::UInt64]));
    for ((op, dtype), uniform) in primitives().chain(formulas).flat_map(|pair| [0, 1, 2].map(|uniform| (pair, uniform)))
    {
        let case = ODD_LENGTH.case(random, |b| vec![b.apply(op, &arguments(b, op.arity(), dtype, uniform))]);
        let (planned, result) = (case.run().pop().unwrap(), op.result(dtype).unwrap());
        let buffers: Vec<_> = case.memory.iter().map(|bytes| buffer(bytes)).collect();
        for (first, len) in [(0, 1), (5, 3), (11, 8), (2, 37), (100, 300)] {
            let start = |view: &Strided, dtype: DType| view.offset as usize + first * dtype.size();
            let array = |input: &Strided| Flat::Elements(&buffers[input.slot], start(input, dtype));
            let mut operands: Vec<Flat> = case.plan.inputs.iter().map(array).collect();
            case.plan.scalars.iter().for_each(|&scalar| operands.insert(uniform, Flat::Scalar(scalar)));
            let to = buffer(&vec![0; len * result.size()]);
            assert!(gpuarr_cpu::backend().apply_flat(op, dtype, len, &operands, &to));
            let (found, wanted) = (contents(&to), &planned[start(&case.plan.outputs[0], result)..]);
            for (found, wanted) in found.chunks(result.size()).zip(wanted.chunks(result.size())) {
                let is_nan = |bytes| Scalar::from_bytes(result, bytes).number().parts().0.is_nan();
                assert!(found == wanted || (is_nan(found) && is_nan(wanted)), "{op:?} of {len} {dtype}");
            }
        }
    }
}

#[test]
fn shortcuts_cast_and_decline_what_has_no_loop() {
    let (host, from, to) = (gpuarr_cpu::backend(), buffer(bytemuck::bytes_of(&[9.0f32, -2.7, 300.5])), buffer(&[0; 2]));
    assert!(host.cast_flat(DType::SFloat, DType::UInt8, 2, Flat::Elements(&from, 4), &to));
    assert_eq!(contents(&to), [254, 44]);
    assert!(!host.cast_flat(DType::SComplex, DType::UInt8, 1, Flat::Elements(&from, 0), &to));
    assert!(!host.apply_flat(Op::Sqrt, DType::UInt8, 1, &[Flat::Elements(&from, 0)], &to));
}

#[test]
#[should_panic(expected = "out of bounds")]
fn shortcuts_check_their_bounds() {
    let (from, to) = (buffer(&[0; 8]), buffer(&[0; 12]));
    gpuarr_cpu::backend().apply_flat(Op::Negate, DType::SFloat, 3, &[Flat::Elements(&from, 0)], &to);
}
