//! A reduction over a few elements as plain arithmetic, taken from the first element to the last.

use crate::program::Level;
use crate::{Builder, DType, Op, Program, Reduction, StepKind, Term};

/// What a program of one pass and one store gives for a row of `len` elements. `input` gives a load's value at each
/// position of the row, and a scalar is `len`.
pub fn unrolled<'b>(
    builder: &'b Builder,
    program: &Program,
    len: usize,
    input: impl Fn(usize, usize) -> Term<'b>,
) -> Term<'b> {
    let (stages, mut values) = (program.stages(), Vec::<Vec<Term>>::new());
    for (step, stage) in program.steps.iter().zip(stages) {
        let copy = |position: usize| match step.kind {
            StepKind::Load(number) => input(number as usize, position),
            StepKind::Scalar(_) => builder.constant(crate::Scalar::integer(step.dtype, len as i128)),
            StepKind::Constant(constant) => builder.constant(constant),
            StepKind::Reduce(reduction, value) => reduced(reduction, &values[value.index()]),
            mut kind => {
                kind.values_mut().iter_mut().for_each(|value| *value = values[value.index()][position].value());
                builder.push(kind, step.dtype)
            }
        };
        values.push(if stage.level == Level::Element { (0..len).map(copy).collect() } else { vec![copy(0); len] });
    }
    values[program.stores[0].index()][0]
}

fn reduced<'b>(reduction: Reduction, row: &[Term<'b>]) -> Term<'b> {
    let (first, rest) = (row[0], row[1..].iter().copied());
    let fold = |op: Op| rest.clone().fold(first, |total, next| total.binary(op, next));
    match reduction {
        // A sum starts from 0, so that it is never -0.
        Reduction::Sum if first.dtype().range().is_none() => fold(Op::Add) + 0.0,
        Reduction::Sum => fold(Op::Add),
        Reduction::Product => fold(Op::Multiply),
        Reduction::Extreme { highest, .. } if first.dtype() == DType::Bit => {
            fold(if highest { Op::Or } else { Op::And })
        }
        Reduction::Extreme { highest, propagate_nan: false } => fold(if highest { Op::Maximum } else { Op::Minimum }),
        Reduction::Extreme { highest, .. } => fold(if highest { Op::MaximumOrNan } else { Op::MinimumOrNan }),
        Reduction::Position { highest, propagate_nan } => position(row, highest, propagate_nan),
        Reduction::Deviations { skip_nan } => {
            assert!(!skip_nan, "a row that skips NaN is not unrolled");
            // Distances from the first element are exact where the mean is large.
            let distances: Vec<Term> = row.iter().map(|&value| value - first).collect();
            let mean = reduced(Reduction::Sum, &distances) / row.len() as f64;
            let squares: Vec<Term> = distances.iter().map(|&distance| distance - mean).map(|gap| gap * gap).collect();
            reduced(Reduction::Sum, &squares)
        }
    }
}

fn position<'b>(row: &[Term<'b>], highest: bool, propagate_nan: bool) -> Term<'b> {
    let mut values =
        row.iter().map(|value| if value.dtype() == DType::Bit { value.cast(DType::UInt8) } else { *value });
    let mut best = values.next().expect("a row has an element");
    let mut found = best.of_dtype(DType::Int32, 0);
    for (number, value) in (1..).zip(values) {
        let mut beats = value.binary(if highest { Op::Greater } else { Op::Less }, best);
        if value.dtype().is_float() {
            let [winner, loser] = if propagate_nan { [value, best] } else { [best, value] };
            beats = beats | winner.unary(Op::IsNan) & !loser.unary(Op::IsNan);
        }
        (best, found) = (beats.select(value, best), beats.select(found.integer(number), found));
    }
    found.cast(DType::Int64)
}
