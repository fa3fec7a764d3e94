//! What a Range or an arithmetic sequence means: positions on an axis, or numbers in a literal.

use gpuarr_core::Number;
use magnus::prelude::*;
use magnus::{Integer, Value};

use crate::convert::arguments::integer;
use crate::convert::number;
use crate::ruby::value::{Steps, coerce_float, describe};
use crate::runtime::error::{Result, refuse};

/// Evenly spaced positions on an axis.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: usize,
    pub len: usize,
    pub step: isize,
}

impl Span {
    const EMPTY: Span = Span { start: 0, len: 0, step: 1 };

    /// As in Numo, a bound outside the axis is an error and is never clamped.
    pub fn within(range: Steps, len: usize) -> Result<Span> {
        let step = match Integer::from_value(range.step).map(|_| integer(range.step)).transpose()? {
            Some(step) if step != 0 => i128::from(step),
            _ => {
                refuse!(Argument, "the step of an index must be an Integer other than 0, not {}", describe(range.step)?)
            }
        };
        let size = len as i128;
        let bound = |value: Value| -> Result<Option<i128>> {
            let given = (!value.is_nil()).then(|| integer(value)).transpose()?.map(i128::from);
            Ok(given.map(|given| if given < 0 { given + size } else { given }))
        };
        let (near, far) = if step > 0 { (0, size - 1) } else { (size - 1, 0) };
        let (first, end) = (bound(range.begin)?.unwrap_or(near), bound(range.end)?);
        let last = end.map_or(far, |end| end - i128::from(range.exclusive) * step.signum());

        let inside = |position| (0..size).contains(&position);
        if !inside(first) || !inside(last) {
            // `0...0`, `n...n` and the whole of an empty axis name nothing, and reach nothing outside.
            let at_an_edge = inside(first) || inside(last) || first == near;
            if last + step.signum() == first && (range.exclusive || len == 0) && at_an_edge {
                return Ok(Span::EMPTY);
            }
            let dots = if range.exclusive { "..." } else { ".." };
            let show = |bound: Value| if bound.is_nil() { Ok(String::new()) } else { describe(bound) };
            refuse!(Range, "{}{dots}{} is out of range for length {len}", show(range.begin)?, show(range.end)?);
        }
        let distance = ((last - first) * step.signum()) as i64;
        Ok(match u64::try_from(distance) {
            Ok(distance) => {
                let len = (distance / step.unsigned_abs() as u64) as usize + 1;
                Span { start: first as usize, len, step: if len > 1 { step as isize } else { 1 } }
            }
            Err(_) => Span::EMPTY,
        })
    }

    pub fn positions(self) -> impl Iterator<Item = usize> {
        (0..self.len).map(move |count| self.start.wrapping_add_signed(count as isize * self.step))
    }
}

/// The numbers that a range expands to. They are exact if its start and step are Integers.
pub struct Sequence {
    pub len: usize,
    start: Number,
    step: Number,
}

impl Sequence {
    pub fn new(range: Steps) -> Result<Sequence> {
        if range.end.is_nil() {
            refuse!(Argument, "cannot expand the endless range {}..", describe(range.begin)?);
        }
        let real = |value| match number::read(value)? {
            Some(Number::Integer(whole)) if whole.unsigned_abs() >> 64 == 0 => Ok(Number::Integer(whole)),
            _ => coerce_float(value).map(Number::Float),
        };
        let (start, end, step) = (real(range.begin)?, real(range.end)?, real(range.step)?);
        let len = match (start, end, step) {
            (Number::Integer(start), Number::Integer(end), Number::Integer(step)) if step != 0 => {
                let distance = (end - start) * step.signum() - i128::from(range.exclusive);
                (distance.div_euclid(step.abs()) + 1) as f64
            }
            _ => {
                let [start, end, step] = [start, end, step].map(|number| number.parts().0);
                // As in Ruby's `Float#step`, an end that only rounding misses counts as reached.
                let slack = ((start.abs() + end.abs() + (end - start).abs()) / step.abs() * f64::EPSILON).min(0.5);
                ((end - start) / step + if range.exclusive { -slack } else { slack }).floor() + 1.0
            }
        };
        if len.is_nan() || len == f64::INFINITY {
            let [start, end, step] = [start, end, step].map(|number| number.parts().0);
            refuse!(Argument, "the range from {start} to {end} by {step} has no end");
        }
        Ok(Sequence { len: len as usize, start, step })
    }

    pub fn nth(&self, count: usize) -> Number {
        match (self.start, self.step) {
            (Number::Integer(start), Number::Integer(step)) => Number::Integer(start + step * count as i128),
            (start, step) => Number::Float(start.parts().0 + step.parts().0 * count as f64),
        }
    }
}
