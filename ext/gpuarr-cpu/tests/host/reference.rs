//! What a loop means, one element at a time, in the widest arithmetic at hand.

use std::cmp::Ordering;

use gpuarr_core::num_complex::Complex64;
use gpuarr_core::plan::{Loop, Strided};
use gpuarr_core::{DType, Number, Op, Reduction, Scalar, StepKind, Value};

/// Where the element with a row-major number lies.
pub fn offset(view: &Strided, shape: &[usize], mut number: usize) -> isize {
    let mut offset = view.offset;
    for (len, stride) in shape.iter().zip(&view.strides).rev() {
        offset += (number % len) as isize * stride;
        number /= len;
    }
    offset
}

pub fn run(plan: &Loop, memory: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let mut results = memory.to_vec();
    let (rows, len): (usize, usize) = (plan.split().0.iter().product(), plan.split().1.iter().product());
    for numbers in (0..rows).map(|row| row * len..(row + 1) * len) {
        let mut values: Vec<Vec<Scalar>> = Vec::new();
        for step in &plan.program.steps {
            let dtype = step.dtype;
            if let StepKind::Reduce(reduction, value) = step.kind {
                values.push(vec![reduce(reduction, dtype, &values[value.index()]); len]);
                continue;
            }
            let compute = |number: usize| {
                let get = |value: Value| values[value.index()][number % len];
                let place = |input: u32| offset(&plan.inputs[input as usize], &plan.shape, number);
                match step.kind {
                    StepKind::Load(input) => {
                        let bytes = &memory[plan.inputs[input as usize].slot];
                        Scalar::from_bytes(dtype, &bytes[place(input) as usize..][..dtype.size()])
                    }
                    StepKind::Offset(input) => Scalar::integer(dtype, place(input) as i128),
                    StepKind::Gather(input, at) => {
                        let start =
                            place(input) as usize + get(at).number().truncate(DType::Int64) as usize * dtype.size();
                        Scalar::from_bytes(dtype, &memory[plan.inputs[input as usize].slot][start..][..dtype.size()])
                    }
                    StepKind::Scalar(scalar) => plan.scalars[scalar as usize],
                    StepKind::Constant(constant) => constant,
                    StepKind::Apply(op, [a, b]) => apply(op, dtype, get(a), get(b)),
                    StepKind::Select([mask, chosen, other]) => get(if get(mask).is_zero() { other } else { chosen }),
                    StepKind::Cast(value) | StepKind::Real(value) => get(value).cast(dtype),
                    StepKind::Imag(value) => Scalar::float(dtype, get(value).number().parts().1),
                    StepKind::Complex([re, im]) => Scalar::new(dtype, Number::Complex(real(get(re)), real(get(im)))),
                    StepKind::Reduce(..) => unreachable!(),
                }
            };
            values.push(numbers.clone().map(compute).collect());
        }
        for (output, value) in plan.outputs.iter().zip(&plan.program.stores) {
            for (number, value) in numbers.clone().zip(&values[value.index()]) {
                let at = offset(output, &plan.shape, number) as usize;
                results[output.slot][at..][..value.bytes().len()].copy_from_slice(value.bytes());
            }
        }
    }
    results
}

fn real(value: Scalar) -> f64 {
    value.number().parts().0
}

fn compare(a: Scalar, b: Scalar) -> Option<Ordering> {
    match (a.number(), b.number()) {
        (Number::Integer(a), Number::Integer(b)) => Some(a.cmp(&b)),
        _ => real(a).partial_cmp(&real(b)),
    }
}

fn apply(op: Op, result: DType, a: Scalar, b: Scalar) -> Scalar {
    let order = compare(a, b);
    let truth = |value: bool| Scalar::integer(result, value.into());
    match (op, a.number(), b.number()) {
        (Op::Equal, ..) => truth(order == Some(Ordering::Equal)),
        (Op::NotEqual, ..) => truth(order != Some(Ordering::Equal)),
        (Op::Less, ..) => truth(order.is_some_and(Ordering::is_lt)),
        (Op::LessOrEqual, ..) => truth(order.is_some_and(Ordering::is_le)),
        (Op::Greater, ..) => truth(order.is_some_and(Ordering::is_gt)),
        (Op::GreaterOrEqual, ..) => truth(order.is_some_and(Ordering::is_ge)),
        (Op::IsNan, ..) => truth(real(a).is_nan()),
        (Op::Not, ..) if result == DType::Bit => truth(a.is_zero()),
        (Op::Maximum, ..) if real(a).is_nan() || order == Some(Ordering::Less) => b,
        (Op::Minimum, ..) if real(a).is_nan() || order == Some(Ordering::Greater) => b,
        (Op::AtLeast, ..) if order == Some(Ordering::Less) => b,
        (Op::AtMost, ..) if order == Some(Ordering::Greater) => b,
        (Op::Maximum | Op::Minimum | Op::AtLeast | Op::AtMost, ..) => a,
        (_, Number::Integer(a), Number::Integer(b)) => Scalar::integer(result, integer(op, a, b, 8 * result.size())),
        _ => Scalar::float(result, float(op, real(a), real(b))),
    }
}

fn integer(op: Op, a: i128, b: i128, bits: usize) -> i128 {
    let count = if (0..bits as i128).contains(&b) { b } else { 64 };
    match op {
        Op::Add => a + b,
        Op::Subtract => a - b,
        Op::Multiply => a.wrapping_mul(b),
        Op::Divide => a.checked_div(b).unwrap_or(0),
        Op::Remainder => a.checked_rem(b).unwrap_or(0),
        Op::Power if b < 0 && a.abs() == 1 => a.pow((b & 1) as u32),
        Op::Power if b < 0 => 0,
        Op::Power => a
            .wrapping_pow(1 << 16)
            .wrapping_pow(1 << 16)
            .wrapping_pow((b >> 32) as u32)
            .wrapping_mul(a.wrapping_pow(b as u32)),
        Op::Negate => -a,
        Op::Abs => a.abs(),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Not => !a,
        Op::ShiftLeft => a << count,
        Op::ShiftRight => a >> count,
        Op::MultiplyHigh => ((a as u128 * b as u128) >> 64) as i128,
        Op::Philox => {
            let (mut low, mut high, mut key) = (a as u32, (a >> 32) as u32, b as u32);
            for _ in 0..10 {
                let product = u64::from(low) * 0xD256D193;
                (low, high, key) = ((product >> 32) as u32 ^ key ^ high, product as u32, key.wrapping_add(0x9E3779B9));
            }
            i128::from(high) << 32 | i128::from(low)
        }
        _ => panic!("{op:?} has no reference for integers"),
    }
}

pub fn float(op: Op, a: f64, b: f64) -> f64 {
    match op {
        Op::Add => a + b,
        Op::Subtract => a - b,
        Op::Multiply => a * b,
        Op::Divide => a / b,
        Op::Remainder => a % b,
        Op::Negate => -a,
        Op::Abs => a.abs(),
        Op::CopySign => a.copysign(b),
        Op::Floor => a.floor(),
        Op::Ceil => a.ceil(),
        Op::Trunc => a.trunc(),
        Op::Round => a.round(),
        Op::Rint => a.round_ties_even(),
        Op::Sqrt => a.sqrt(),
        Op::Ldexp => libm::ldexp(a, b as i32),
        Op::Mantissa => libm::frexp(a).0,
        Op::Exponent => libm::frexp(a).1.into(),
        Op::RoundToOdd if a.is_finite() => {
            let unit = libm::ldexp(1.0, libm::frexp(a).1.max(f64::MIN_EXP) - 13);
            let (units, whole) = (a / unit, (a / unit).trunc());
            unit * if units != whole && whole % 2.0 == 0.0 { whole + a.signum() } else { whole }
        }
        Op::RoundToOdd => a,
        Op::Power => a.powf(b),
        Op::Cbrt => libm::cbrt(a),
        Op::Exp => a.exp(),
        Op::Exp2 => a.exp2(),
        Op::Exp10 => 10f64.powf(a),
        Op::Expm1 => a.exp_m1(),
        Op::Log => a.ln(),
        Op::Log2 => a.log2(),
        Op::Log10 => a.log10(),
        Op::Log1p => a.ln_1p(),
        Op::Sin => a.sin(),
        Op::Cos => a.cos(),
        Op::Tan => a.tan(),
        Op::Asin => a.asin(),
        Op::Acos => a.acos(),
        Op::Atan => a.atan(),
        Op::Sinh => a.sinh(),
        Op::Cosh => a.cosh(),
        Op::Tanh => a.tanh(),
        Op::Asinh => libm::asinh(a),
        Op::Acosh => libm::acosh(if a < 1.0 { f64::NAN } else { a }),
        Op::Atanh => libm::atanh(a),
        Op::Atan2 => a.atan2(b),
        Op::Hypot => a.hypot(b),
        Op::Erf => libm::erf(a),
        Op::Erfc => libm::erfc(a),
        _ => panic!("{op:?} has no reference for floats"),
    }
}

pub fn reduce(reduction: Reduction, result: DType, row: &[Scalar]) -> Scalar {
    let integers = row.iter().map(|value| value.number().truncate(result));
    let complexes = row.iter().map(|value| value.number().parts()).map(|(re, im)| Complex64::new(re, im));
    let complex = |value: Complex64| Scalar::new(result, Number::Complex(value.re, value.im));
    let best = |highest: bool, propagate_nan: bool| {
        let wanted = Some(if highest { Ordering::Greater } else { Ordering::Less });
        let nan = (0..row.len()).find(|&at| propagate_nan && real(row[at]).is_nan());
        let numbers = (0..row.len()).filter(|&at| !real(row[at]).is_nan());
        nan.or(numbers.reduce(|best, at| if compare(row[at], row[best]) == wanted { at } else { best })).unwrap_or(0)
    };
    match reduction {
        Reduction::Sum if result.is_integer() => Scalar::integer(result, integers.sum()),
        Reduction::Product if result.is_integer() => Scalar::integer(result, integers.fold(1, i128::wrapping_mul)),
        Reduction::Sum => complex(complexes.sum()),
        Reduction::Product => complex(complexes.product()),
        Reduction::Extreme { highest, propagate_nan } => row[best(highest, propagate_nan)],
        Reduction::Position { highest, propagate_nan } => Scalar::integer(result, best(highest, propagate_nan) as i128),
        Reduction::Deviations { skip_nan } => {
            let kept: Vec<f64> = row.iter().copied().map(real).filter(|value| !(skip_nan && value.is_nan())).collect();
            let mean = kept.iter().sum::<f64>() / kept.len() as f64;
            Scalar::float(result, kept.iter().map(|value| (value - mean).powi(2)).sum())
        }
    }
}
