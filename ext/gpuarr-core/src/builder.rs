//! Writes a [`Program`] as ordinary arithmetic, reducing everything to the steps that back ends run.

use std::cell::RefCell;
use std::ops;

use smallvec::SmallVec;

use crate::formula::real;
use crate::{DType, Op, Program, Reduction, Scalar, Step, StepKind, Value};

#[derive(Default)]
pub struct Builder {
    steps: RefCell<Vec<Step>>,
}

/// A value in a program under construction. The caller has checked dtypes: a wrong one is a bug, and panics.
#[derive(Clone, Copy)]
pub struct Term<'b> {
    builder: &'b Builder,
    value: Value,
    dtype: DType,
}

impl Builder {
    pub fn new() -> Builder {
        Builder::default()
    }

    pub fn with_capacity(steps: usize) -> Builder {
        Builder { steps: RefCell::new(Vec::with_capacity(steps)) }
    }

    #[inline]
    pub fn load(&self, input: usize, dtype: DType) -> Term<'_> {
        self.push(StepKind::Load(input as u32), dtype)
    }

    pub fn offset(&self, input: usize) -> Term<'_> {
        self.push(StepKind::Offset(input as u32), DType::Int64)
    }

    #[inline]
    pub fn scalar(&self, number: usize, dtype: DType) -> Term<'_> {
        self.push(StepKind::Scalar(number as u32), dtype)
    }

    pub fn constant(&self, constant: Scalar) -> Term<'_> {
        self.share(StepKind::Constant(constant), constant.dtype())
    }

    /// The term for a value made earlier.
    #[inline]
    pub fn term(&self, value: Value) -> Term<'_> {
        Term { builder: self, value, dtype: self.steps.borrow()[value.index()].dtype }
    }

    /// Applies any op that accepts the dtype which `terms` share.
    #[inline]
    pub fn apply<'b>(&'b self, op: Op, terms: &[Term<'b>]) -> Term<'b> {
        let (first, last) = (terms[0], terms[terms.len() - 1]);
        assert!(terms.len() == op.arity() && first.dtype == last.dtype, "bad arguments to {op:?}");
        let result = op.result(first.dtype).expect("the op accepts the dtype");
        if op.is_primitive(first.dtype) {
            self.push(StepKind::Apply(op, [first.value, last.value]), result)
        } else {
            self.expand(op, terms, result)
        }
    }

    fn expand<'b>(&'b self, op: Op, terms: &[Term<'b>], result: DType) -> Term<'b> {
        if terms[0].dtype.is_half() {
            let widened: SmallVec<[Term; 2]> = terms.iter().map(|term| term.cast(DType::SFloat)).collect();
            self.apply(op, &widened).cast(result)
        } else {
            op.compose(terms).expect("an op that is not primitive has a formula")
        }
    }

    /// Ends the program, keeping only the steps that `stores` need.
    pub fn finish(self, mut stores: Vec<Value>) -> Program {
        const DEAD: u32 = u32::MAX;
        let mut steps = self.steps.into_inner();
        let mut numbers: SmallVec<[u32; 64]> = SmallVec::from_elem(DEAD, steps.len());
        let numbers = &mut numbers[..];
        stores.iter().for_each(|value| numbers[value.index()] = 0);
        let mut is_all_needed = true;
        for (index, step) in steps.iter_mut().enumerate().rev() {
            match numbers[index] {
                DEAD => is_all_needed = false,
                _ => step.kind.values_mut().iter().for_each(|value| numbers[value.index()] = 0),
            }
        }
        if is_all_needed {
            return Program { steps, stores };
        }
        let mut kept = 0;
        for index in 0..steps.len() {
            if numbers[index] != DEAD {
                steps[kept] = steps[index];
                steps[kept].kind.values_mut().iter_mut().for_each(|value| value.0 = numbers[value.index()]);
                numbers[index] = kept as u32;
                kept += 1;
            }
        }
        steps.truncate(kept);
        stores.iter_mut().for_each(|value| value.0 = numbers[value.index()]);
        Program { steps, stores }
    }

    /// Adds a step as it is.
    #[inline]
    pub fn push(&self, kind: StepKind, dtype: DType) -> Term<'_> {
        let mut steps = self.steps.borrow_mut();
        steps.push(Step { kind, dtype });
        Term { builder: self, value: Value(steps.len() as u32 - 1), dtype }
    }

    /// Like `push`, for the steps that formulas tend to repeat.
    fn share(&self, kind: StepKind, dtype: DType) -> Term<'_> {
        let earlier = self.steps.borrow().iter().rposition(|step| *step == Step { kind, dtype });
        earlier.map_or_else(|| self.push(kind, dtype), |index| self.term(Value(index as u32)))
    }
}

impl<'b> Term<'b> {
    #[inline]
    pub fn value(self) -> Value {
        self.value
    }

    #[inline]
    pub fn dtype(self) -> DType {
        self.dtype
    }

    /// A constant of this term's dtype.
    pub fn constant(self, value: f64) -> Term<'b> {
        self.builder.constant(Scalar::float(self.dtype, value))
    }

    /// An integer constant of this term's dtype, for those that a float cannot hold.
    pub fn integer(self, value: i128) -> Term<'b> {
        self.builder.constant(Scalar::integer(self.dtype, value))
    }

    /// An integer constant of any dtype, in this term's program.
    pub fn of_dtype(self, dtype: DType, value: i128) -> Term<'b> {
        self.builder.constant(Scalar::integer(dtype, value))
    }

    pub fn unary(self, op: Op) -> Term<'b> {
        self.builder.apply(op, &[self])
    }

    #[inline]
    pub fn binary(self, op: Op, other: impl Argument<'b>) -> Term<'b> {
        self.builder.apply(op, &[self, other.beside(self)])
    }

    /// `chosen` where this `Bit` is set, else `other`.
    pub fn select(self, chosen: Term<'b>, other: Term<'b>) -> Term<'b> {
        assert!(self.dtype == DType::Bit && chosen.dtype == other.dtype, "bad arguments to select");
        self.builder.push(StepKind::Select([self.value, chosen.value, other.value]), chosen.dtype)
    }

    /// Converts to any dtype. A complex number loses its imaginary part to a real one, but not to a `Bit`.
    #[inline]
    pub fn cast(self, dtype: DType) -> Term<'b> {
        if self.dtype == dtype { self } else { self.convert(dtype) }
    }

    fn convert(self, dtype: DType) -> Term<'b> {
        let from = self.dtype;
        if dtype.is_complex() {
            let re = if from.is_complex() { self.re() } else { self }.cast(dtype.real());
            re.with_imag(if from.is_complex() { self.im().cast(dtype.real()) } else { re.constant(0.0) })
        } else if from.is_complex() {
            if dtype == DType::Bit { self.binary(Op::NotEqual, 0.0) } else { self.re().cast(dtype) }
        } else if dtype.is_half() && from != DType::SFloat {
            real::before_half(self, dtype).cast(dtype)
        } else if from.is_half() && dtype != DType::SFloat {
            self.cast(DType::SFloat).cast(dtype)
        } else {
            self.builder.share(StepKind::Cast(self.value), dtype)
        }
    }

    /// The element at `position` in the input that this term loads, whose strides are 0.
    pub fn at(self, position: Term<'b>) -> Term<'b> {
        let StepKind::Load(input) = self.builder.steps.borrow()[self.value.index()].kind else {
            panic!("a table is an input")
        };
        self.builder.push(StepKind::Gather(input, position.value), self.dtype)
    }

    pub fn re(self) -> Term<'b> {
        self.part(0, StepKind::Real)
    }

    pub fn im(self) -> Term<'b> {
        self.part(1, StepKind::Imag)
    }

    /// The complex number with this real part.
    pub fn with_imag(self, im: Term<'b>) -> Term<'b> {
        assert!(self.dtype == im.dtype && self.dtype.complex().real() == self.dtype, "bad parts of a complex number");
        self.builder.push(StepKind::Complex([self.value, im.value]), self.dtype.complex())
    }

    /// Reduces over the loop's reduced axes. The dtype must be one that `reduction` names.
    pub fn reduce(self, reduction: Reduction) -> Term<'b> {
        let dtype = if matches!(reduction, Reduction::Position { .. }) { DType::Int64 } else { self.dtype };
        self.builder.share(StepKind::Reduce(reduction, self.value), dtype)
    }

    fn part(self, which: usize, extract: fn(Value) -> StepKind) -> Term<'b> {
        assert!(self.dtype.is_complex(), "only complex numbers have parts");
        let kind = self.builder.steps.borrow()[self.value.index()].kind;
        match kind {
            StepKind::Complex(parts) => self.builder.term(parts[which]),
            StepKind::Constant(constant) => {
                let parts = <[f64; 2]>::from(constant.number().parts());
                self.builder.constant(Scalar::float(self.dtype.real(), parts[which]))
            }
            _ => self.builder.share(extract(self.value), self.dtype.real()),
        }
    }
}

/// The right-hand side of an op: a term, or a number that becomes a constant of the left side's dtype.
pub trait Argument<'b> {
    fn beside(self, left: Term<'b>) -> Term<'b>;
}

impl<'b> Argument<'b> for Term<'b> {
    fn beside(self, _: Term<'b>) -> Term<'b> {
        self
    }
}

impl<'b> Argument<'b> for f64 {
    fn beside(self, left: Term<'b>) -> Term<'b> {
        left.constant(self)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),+) => {$(
        impl<'b, A: Argument<'b>> ops::$name<A> for Term<'b> {
            type Output = Term<'b>;

            fn $method(self, other: A) -> Term<'b> {
                self.binary(Op::$op, other)
            }
        }
    )+};
}

operators! {
    Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide,
    BitAnd bitand And, BitOr bitor Or, Shl shl ShiftLeft, Shr shr ShiftRight
}

impl<'b> ops::Neg for Term<'b> {
    type Output = Term<'b>;

    fn neg(self) -> Term<'b> {
        self.unary(Op::Negate)
    }
}

impl<'b> ops::Not for Term<'b> {
    type Output = Term<'b>;

    fn not(self) -> Term<'b> {
        self.unary(Op::Not)
    }
}
