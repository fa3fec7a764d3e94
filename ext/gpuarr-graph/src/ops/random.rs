//! Random arrays. Each element is a pure function of a key and a counter, so a draw fuses like any other op, and a
//! seed gives the same integers and uniforms on either device.

use gpuarr_core::layout::checked_size;
use gpuarr_core::{DType, Error, Number, Op, Result, Scalar, Term};
use smallvec::smallvec;

use super::record::Draft;
use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ir::op::{Formula, Operand, Operands, Recipe};

/// Each element owns this many consecutive counters, whether it uses them or not.
const COUNTERS_PER_ELEMENT: u64 = 2;

/// A position in an endless sequence of random words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream {
    key: u64,
    counter: u64,
    /// How many processes have been forked since it was seeded.
    forks: u64,
}

/// SplitMix64's output for a state.
fn mix(bits: u64) -> u64 {
    let bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ bits >> 31
}

impl Stream {
    /// Philox2x32 has a 32-bit key, so the rest of the seed chooses where in its sequence to start.
    pub fn new(seed: u64) -> Stream {
        let counter = mix(seed.wrapping_add(0x9E37_79B9_7F4A_7C15));
        Stream { key: mix(counter), counter, forks: 0 }
    }

    pub(crate) fn forked(self) -> Stream {
        Stream { forks: self.forks + 1, ..self }
    }

    /// The stream of the child that was counted last. The whole key stands for the seed.
    pub(crate) fn of_child(self) -> Stream {
        Stream::new(self.key ^ mix(self.forks))
    }

    /// The position that drawing this many elements leads to.
    pub fn after(self, elements: u64) -> Stream {
        Stream { counter: self.counter.wrapping_add(elements.wrapping_mul(COUNTERS_PER_ELEMENT)), ..self }
    }
}

/// The terms of a draw: the position, the stream, and the distribution's parameters.
struct Draw<'t, 'b>(&'t [Term<'b>]);

impl<'b> Draw<'_, 'b> {
    fn word(&self, number: u64) -> Term<'b> {
        let counter = self.0[0].cast(DType::UInt64) * COUNTERS_PER_ELEMENT as f64 + self.0[1];
        if number == 0 { counter } else { counter + number as f64 }.binary(Op::Philox, self.0[2])
    }

    /// `base + scale * value`, part by part for complex numbers.
    fn spread(&self, dtype: DType, part: impl Fn(u64) -> Term<'b>) -> Term<'b> {
        let (base, scale) = (self.0[3], self.0[4]);
        match dtype.is_complex() {
            true => (base.re() + scale.re() * part(0)).with_imag(base.im() + scale.im() * part(1)),
            false => (base + scale * part(0)).cast(dtype),
        }
    }
}

/// The top bits of a word as a fraction in `[0, 1)`, with no more of them than `dtype` holds exactly.
fn fraction(word: Term, dtype: DType) -> Term {
    let (bits, through) = match dtype {
        DType::BFloat => (8, DType::Int32),
        DType::HFloat => (11, DType::Int32),
        DType::SFloat => (24, DType::Int32),
        _ => (53, DType::Int64),
    };
    (word >> f64::from(64 - bits)).cast(through).cast(dtype.computed()) * 0.5f64.powi(bits)
}

/// For the bounds 0 and 1, where no fraction is rounded.
fn uniform_fraction<'b>(terms: &[Term<'b>], dtype: DType) -> Term<'b> {
    let draw = Draw(terms);
    draw.spread(dtype, |part| fraction(draw.word(part), dtype.real()))
}

/// A draw that rounds to the bound `high` becomes `low`, which rounding leaves with half its share. The parameters are
/// those of [`interval`].
fn uniform_float<'b>(terms: &[Term<'b>], dtype: DType) -> Term<'b> {
    let (draw, real) = (Draw(terms), dtype.real());
    let part = |number, of: fn(Term<'b>) -> Term<'b>| {
        let [low, span, stretch, high] = [3, 4, 5, 6].map(|at| of(terms[at]));
        let value = ((low + span * fraction(draw.word(number), real)) * stretch).cast(real);
        let direction = span.constant(1.0).binary(Op::CopySign, span);
        let reaches = (value.cast(span.dtype()) * direction).binary(Op::GreaterOrEqual, high * direction);
        reaches.select((low * stretch).cast(real), value)
    };
    if dtype.is_complex() { part(0, Term::re).with_imag(part(1, Term::im)) } else { part(0, |whole| whole) }
}

/// `low` and the span, both divided by the stretch that follows so that the span is finite; then `high` as `dtype` has
/// it, or NaN if `dtype` has no such number.
fn interval(dtype: DType, low: f64, high: f64) -> [f64; 4] {
    let rounded = |dtype, value| Scalar::float(dtype, value).number().parts().0;
    let stretch = if rounded(dtype.computed(), high - low).is_finite() { 1.0 } else { 2.0 };
    let limit = Some(rounded(dtype, high)).filter(|limit| limit.is_finite());
    [low / stretch, high / stretch - low / stretch, stretch, limit.unwrap_or(f64::NAN)]
}

/// Scales a 64-bit fraction by the span, or a 128-bit one where the span is wide enough for the bias to show.
fn uniform_integer<'b>(terms: &[Term<'b>], dtype: DType) -> Term<'b> {
    let (draw, low, span) = (Draw(terms), terms[3], terms[4]);
    let word = draw.word(0);
    let mut scaled = word.binary(Op::MultiplyHigh, span);
    if dtype.size() == 8 {
        let below = word * span;
        let carry = (below + draw.word(1).binary(Op::MultiplyHigh, span)).binary(Op::Less, below);
        // A span of 2^64 has wrapped to 0.
        scaled = span.binary(Op::Equal, 0.0).select(word, scaled + carry.cast(DType::UInt64));
    }
    (low + scaled).cast(dtype)
}

/// Box and Muller's transform. A complex number takes both of its results.
fn normal<'b>(terms: &[Term<'b>], dtype: DType) -> Term<'b> {
    let (draw, real) = (Draw(terms), dtype.real().computed());
    let word = draw.word(0);
    // The radius takes more bits than a single float holds, so that the tails reach past 5.8 deviations.
    let (open, turn) = match real {
        DType::SFloat => (((word >> 24.0) + 1.0).cast(DType::Int64).cast(real) * 0.5f64.powi(40), word << 40.0),
        _ => (-fraction(word, real) + 1.0, draw.word(1)),
    };
    // A sine is the cosine of a quarter of a turn less, and the word wraps as the angle does.
    let angle = |part| fraction(if part == 0 { turn } else { turn - 2f64.powi(62) }, real) - 0.5;
    let radius = open.unary(Op::Radius);
    draw.spread(dtype, |part| radius * angle(part).unary(Op::CosOfTurns))
}

impl Engine {
    pub fn seed(&mut self, seed: u64) {
        self.runtime.random.set(Stream::new(seed));
    }

    /// Has the rest of this call draw from another stream, if one is given, and leave the process's own where it is.
    pub fn drawing_from(&mut self, stream: Option<Stream>) -> &mut Engine {
        self.own_stream = stream;
        self
    }

    /// Uniform draws from `low` up to but not including `high`; each part of a complex number has its own interval.
    /// For an integer dtype the caller has checked that `low < high`.
    pub fn uniform(&mut self, dtype: DType, shape: &[usize], low: Number, high: Number) -> Result<Array> {
        if dtype.range().is_some() {
            let (low, high) = (low.truncate(dtype), high.truncate(dtype));
            let parameters = [low, high.wrapping_sub(low)].map(|value| Scalar::integer(DType::UInt64, value));
            return self.draw(uniform_integer, dtype, shape, &parameters, true);
        }
        let (from, to) = (low.parts(), high.parts());
        let scalar = |(re, im)| Scalar::new(dtype.computed(), Number::Complex(re, im));
        if from == (0.0, 0.0) && to == (1.0, f64::from(dtype.is_complex())) {
            return self.draw(uniform_fraction, dtype, shape, &[from, to].map(scalar), true);
        }
        let (re, im) = (interval(dtype.real(), from.0, to.0), interval(dtype.real(), from.1, to.1));
        self.draw(uniform_float, dtype, shape, &[0, 1, 2, 3].map(|at| scalar((re[at], im[at]))), true)
    }

    /// Normal draws; each part of a complex number has the deviation `sigma`.
    pub fn normal(&mut self, dtype: DType, shape: &[usize], mean: Number, sigma: f64) -> Result<Array> {
        if dtype.range().is_some() {
            return Err(Error::Unsupported { op: "rand_norm", dtype });
        }
        let parameters = [mean, Number::Complex(sigma, sigma)].map(|value| Scalar::new(dtype.computed(), value));
        self.draw(normal, dtype, shape, &parameters, false)
    }

    fn draw(
        &mut self,
        formula: Formula,
        dtype: DType,
        shape: &[usize],
        parameters: &[Scalar],
        is_exact: bool,
    ) -> Result<Array> {
        let (shared, size) = (&self.runtime.random, checked_size(shape)? as u64);
        let start @ Stream { key, counter, .. } = self.own_stream.unwrap_or(shared.get());
        let mut operands: Operands = smallvec![Operand::Position];
        let stream = [counter, key].map(|word| Scalar::of(DType::UInt64, word));
        operands.extend(stream.into_iter().chain(parameters.iter().copied()).map(Operand::Scalar));
        let cost =
            Op::Philox.cost(dtype) + if is_exact { 4 } else { 8 + Op::Radius.cost(dtype) + Op::CosOfTurns.cost(dtype) };
        let draft = Draft { is_exact, ..Draft::new(Recipe::Formula(formula), dtype, shape, operands, cost) };
        if self.own_stream.is_some() {
            return self.record_array(draft);
        }
        // Another thread may draw while this one computes. A draw that fails gives its numbers back if none has.
        shared.set(start.after(size));
        let array = self.record_array(draft);
        if array.is_err() && shared.get() == start.after(size) {
            shared.set(start);
        }
        array
    }
}
