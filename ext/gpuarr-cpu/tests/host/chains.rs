//! Loops that are long enough to be compiled, where the processor allows that.

use gpuarr_core::{Builder, DType, Op, Reduction, Scalar, Term};

use crate::elementwise::{arguments, exact_primitives};
use crate::support::{Case, Random, Setting};

const MATRIX: Setting = Setting { shape: &[19, 83], reduced: 0, awkward: false, values: Random::any };

/// Has the first input start each row at the next element, so that even a lone step is compiled.
fn by_rows(mut case: Case) -> Case {
    case.plan.inputs.iter_mut().take(1).for_each(|input| input.strides[0] = input.strides[1]);
    case
}

#[test]
fn every_form_matches_the_reference_at_every_pace() {
    let random = &mut Random(50);
    // A wider value in the chain leaves fewer lanes for all the others.
    for ((op, dtype), pace) in exact_primitives().flat_map(|it| [DType::UInt8, DType::Int64].map(|pace| (it, pace))) {
        for uniform in [2, 0, 1] {
            let case = MATRIX.case(random, |b| {
                let operands = arguments(b, op.arity(), dtype, uniform);
                vec![b.apply(op, &operands), operands[0].cast(pace)]
            });
            by_rows(case).check(0.0);
        }
    }
}

#[test]
fn every_cast_and_selection_matches_the_reference() {
    let random = &mut Random(51);
    let large = |random: &mut Random, dtype| {
        Scalar::float(dtype, (random.fraction() - 0.5) * 2f64.powi(random.below(70) as i32))
    };
    for (&from, &to) in DType::ALL.iter().flat_map(|from| DType::ALL.iter().map(move |to| (from, to))) {
        for values in [Random::any, large] {
            by_rows(Setting { values, ..MATRIX }.case(random, |b| vec![b.load(0, from).cast(to)])).check(0.0);
        }
        let choice = |b: &Builder| b.load(0, from).cast(DType::Bit).select(b.load(1, to), b.scalar(0, to)).value();
        by_rows(MATRIX.case(random, |b| vec![b.term(choice(b))])).check(0.0);
    }
}

/// A chain of steps that keeps `count` values until its end.
fn crowded<'b>(x: Term<'b>, y: Term<'b>, count: usize) -> Term<'b> {
    let values: Vec<Term> = std::iter::successors(Some(x + y), |&last| Some(last * y - x)).take(count).collect();
    values.into_iter().rev().reduce(|total, value| total - value).unwrap()
}

#[test]
fn rows_of_any_length_hold_any_number_of_values() {
    let random = &mut Random(52);
    for count in [1, 6, 8, 13, 15, 27, 30, 70] {
        for columns in [16, 17, 31, 63, 64, 65, 129, 300, 5000] {
            let (dtype, shape) =
                (random.pick(&[DType::Int16, DType::Int32, DType::Int64]), [2, 1 + 600 / columns, columns]);
            let setting = Setting { shape: &shape, awkward: true, ..MATRIX };
            setting.case(random, |b| vec![crowded(b.load(0, dtype), b.load(1, dtype), count)]).check(0.0);
        }
    }
}

#[test]
fn rows_with_gaps_are_changed_in_place() {
    let random = &mut Random(53);
    for has_kernel in [false, true] {
        let mut case = Setting { shape: &[40, 101], ..MATRIX }.case(random, |b| {
            let (x, y) = (b.load(0, DType::Int32), b.load(1, DType::Int32));
            let sum = x * 3.0 + y;
            vec![sum, if has_kernel { x.binary(Op::Remainder, y) } else { x } - sum]
        });
        (case.plan.shape[1], case.plan.outputs) = (97, case.plan.inputs.clone());
        case.check(0.0);
    }
}

#[test]
fn columns_are_reduced_within_a_chain() {
    let random = &mut Random(55);
    let extremes = [false, true].map(|highest| Reduction::Extreme { highest, propagate_nan: false });
    for dtype in [DType::SFloat, DType::DFloat, DType::Int64, DType::UInt8] {
        for [columns, rows] in [[3, 2000], [16, 700], [50, 1301], [1000, 70], [9000, 35]] {
            for (values, is_summed) in [(Random::small as fn(&mut _, _) -> _, dtype.size() > 1), (Random::any, false)] {
                let mut case =
                    Setting { shape: &[columns, rows], reduced: 1, awkward: false, values }.case(random, |b| {
                        let terms = b.load(0, dtype) - b.load(1, dtype);
                        let sum = is_summed.then_some(Reduction::Sum);
                        extremes.into_iter().chain(sum).map(|reduction| terms.reduce(reduction)).collect()
                    });
                let size = dtype.size() as isize;
                case.plan.inputs[0].strides = [size, size * columns as isize][..].into();
                case.plan.inputs[1].strides = [0, size][..].into();
                case.check(f64::MIN_POSITIVE);
            }
        }
    }
}

#[test]
fn chains_take_turns_with_kernels_and_reductions() {
    let random = &mut Random(54);
    for columns in [16, 50, 700, 9000].into_iter().cycle().take(40) {
        let setting =
            Setting { shape: &[3, 1 + 500 / columns, columns], reduced: 1, awkward: true, values: Random::small };
        let case = setting.case(random, |b| {
            let (x, y) = (b.load(0, DType::SFloat), b.load(1, DType::SFloat));
            let spread = (x * y + x).reduce(Reduction::Extreme { highest: true, propagate_nan: false });
            let kept = (x - spread).binary(Op::CopySign, y) + y * spread;
            vec![kept, (kept - x).reduce(Reduction::Sum)]
        });
        case.check(0.0);
    }
}
