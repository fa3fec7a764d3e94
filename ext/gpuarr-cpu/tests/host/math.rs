//! The error of each transcendental function, in units in the last place.

use gpuarr_core::backend::Flat;
use gpuarr_core::{DType, Op, Scalar};

use crate::reference;
use crate::support::{Random, buffer, contents, packed};

/// The bounds for `SFloat` and `DFloat`. The latter include the error of the C library that serves as the reference.
pub const BOUNDS: &[(Op, f64, f64)] = &[
    (Op::Power, 1.0, 1.0),
    (Op::Cbrt, 1.0, 1.0),
    (Op::Exp, 1.1, 1.0),
    (Op::Exp2, 1.0, 1.0),
    (Op::Exp10, 1.1, 2.0),
    (Op::Expm1, 1.0, 1.0),
    (Op::Log, 1.5, 1.0),
    (Op::Log2, 1.0, 1.0),
    (Op::Log10, 1.0, 2.0),
    (Op::Log1p, 1.0, 1.0),
    (Op::Sin, 1.6, 1.0),
    (Op::Cos, 1.6, 1.0),
    (Op::Tan, 1.0, 1.0),
    (Op::Asin, 1.0, 1.0),
    (Op::Acos, 1.0, 1.0),
    (Op::Atan, 1.0, 1.0),
    (Op::Sinh, 2.0, 2.0),
    (Op::Cosh, 2.0, 2.0),
    (Op::Tanh, 2.0, 4.0),
    (Op::Asinh, 2.0, 2.0),
    (Op::Acosh, 2.0, 2.0),
    (Op::Atanh, 2.0, 2.0),
    (Op::Atan2, 1.5, 1.0),
    (Op::Hypot, 1.0, 1.0),
    (Op::Erf, 1.2, 1.0),
    (Op::Erfc, 3.0, 4.0),
];

const SPECIAL: &[f64] = &[
    0.0,
    0.5,
    0.625,
    0.925,
    1.0,
    2.0,
    3.0,
    4.0,
    10.0,
    88.7,
    89.4,
    103.9,
    709.7,
    710.4,
    745.1,
    1e5,
    1e20,
    3e38,
    1e-38,
    1e-45,
    1e160,
    1e-310,
    5e-324,
    f64::MAX,
    f64::INFINITY,
    f64::NAN,
];

/// Every pair of special values, then samples at many scales and of any bits.
fn arguments(dtype: DType) -> [Vec<Scalar>; 2] {
    let random = &mut Random(20);
    let special: Vec<f64> = SPECIAL.iter().flat_map(|&value| [value, -value]).collect();
    [0, 1].map(|side| {
        let pairs = special.iter().flat_map(|&a| special.iter().map(move |&b| Scalar::float(dtype, [a, b][side])));
        let samples =
            (0..120_000).map(|_| match random.pick(&[0.0, 0.0, 1.0, 1.0, 2.0, 5.0, 30.0, 110.0, 750.0, 1e5]) {
                0.0 => Scalar::from_bytes(dtype, &random.bits().to_le_bytes()[..dtype.size()]),
                scale => Scalar::float(dtype, scale * (2.0 * random.fraction() - 1.0)),
            });
        pairs
            .chain(samples)
            .map(|value| Scalar::float(dtype, if real(value).is_nan() { f64::NAN } else { real(value) }))
            .collect()
    })
}

fn real(value: Scalar) -> f64 {
    value.number().parts().0
}

fn error(dtype: DType, found: f64, exact: f64) -> f64 {
    let rounded = real(Scalar::float(dtype, exact));
    if exact.is_nan() || found.is_nan() || rounded.is_infinite() || exact == 0.0 && found == 0.0 {
        let same = found.to_bits() == rounded.to_bits() || (found.is_nan() && exact.is_nan());
        return if same { 0.0 } else { f64::INFINITY };
    }
    let (digits, least) = if dtype == DType::SFloat { (24, -149) } else { (53, -1074) };
    let place = if exact == 0.0 { least } else { (libm::frexp(exact).1 - digits).max(least) };
    libm::ldexp((found - exact).abs(), -place)
}

#[test]
fn every_function_stays_within_its_bound() {
    let mut failures = Vec::new();
    for dtype in [DType::SFloat, DType::DFloat] {
        let [a, b] = arguments(dtype);
        let [left, right, to] = [&a, &b, &a].map(|values| buffer(&packed(values.clone())));
        let operands = [Flat::Elements(&left, 0), Flat::Elements(&right, 0)];
        for &(op, single, double) in BOUNDS {
            assert!(gpuarr_cpu::backend().apply_flat(op, dtype, a.len(), &operands[..op.arity()], &to));
            let results = contents(&to);
            let errors = results.chunks(dtype.size()).zip(a.iter().zip(&b)).map(|(found, (&a, &b))| {
                let (found, a, b) = (real(Scalar::from_bytes(dtype, found)), real(a), real(b));
                (error(dtype, found, reference::float(op, a, b)), a, b, found)
            });
            let (worst, a, b, found) = errors.max_by(|x, y| x.0.total_cmp(&y.0)).unwrap();
            if worst > if dtype == DType::SFloat { single } else { double } {
                failures.push(format!("{op:?} of {dtype} {a:e}, {b:e} is {found:e}: {worst:.2} ULP off"));
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn results_that_people_expect_to_be_exact_are() {
    let whole = |op, base: f64, count| (0..count).map(move |n| (op, base.powi(n), 0.0, f64::from(n)));
    let cases = (0..12)
        .map(f64::from)
        .flat_map(|n| [(Op::Power, 3.0, n, 3f64.powf(n)), (Op::Exp2, n, 0.0, n.exp2()), (Op::Cbrt, n * n * n, 0.0, n)])
        .chain(whole(Op::Log2, 2.0, 60))
        .chain(whole(Op::Log10, 10.0, 11))
        .chain([
            (Op::Exp, 0.0, 0.0, 1.0),
            (Op::Cos, 0.0, 0.0, 1.0),
            (Op::Hypot, 3.0, 4.0, 5.0),
            (Op::Exp10, 2.0, 0.0, 100.0),
        ]);
    for ((op, a, b, wanted), dtype) in cases.flat_map(|case| [(case, DType::SFloat), (case, DType::DFloat)]) {
        let (operands, to) =
            ([a, b].map(|value| Flat::Scalar(Scalar::float(dtype, value))), buffer(&vec![0; dtype.size()]));
        assert!(gpuarr_cpu::backend().apply_flat(op, dtype, 1, &operands[..op.arity()], &to));
        assert_eq!(real(Scalar::from_bytes(dtype, &contents(&to))), wanted, "{op:?} of {dtype} {a}, {b}");
    }
}
