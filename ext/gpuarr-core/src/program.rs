//! The body of a fused loop: typed steps, each assigned once. With the operands' layout class it is a kernel's key.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::{DType, Op, Scalar};

/// The result of a step, named by the step's position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

impl Value {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// How a row of elements becomes one value. The order of combination never depends on timing or the number of threads:
/// see [`Order`](crate::plan::Order).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// Of `Int64`, `UInt64` (both wrap), floats or complex numbers. The error of a float sum grows no faster than
    /// that of a tree.
    Sum,
    /// Of the same types as `Sum`. It overflows or vanishes only where a running product would.
    Product,
    /// Of `Bit` or reals. NaN wins if it propagates; otherwise only a row of nothing else gives NaN.
    Extreme { highest: bool, propagate_nan: bool },
    /// Where `Extreme` is first found: an `Int64` that counts through the reduced axes in row-major order.
    Position { highest: bool, propagate_nan: bool },
    /// The sum of squared distances from the mean, of floats, in one pass that is stable however large the mean is.
    /// It is 0 when every element is skipped.
    Deviations { skip_nan: bool },
}

/// Half floats and complex numbers are only loaded, stored, selected and converted (and complex ones summed and
/// multiplied up): [`Builder`](crate::Builder) turns all other work on them into steps on reals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    /// The current element of the input with this number.
    Load(u32),
    /// The `Int64` offset of the current element of the input with this number, which has no buffer.
    Offset(u32),
    /// The element at an `Int32` or `Int64` position, counted from where the input with this number starts. Its strides
    /// are 0. A position outside its buffer gives some element of that.
    Gather(u32, Value),
    /// The scalar argument with this number.
    Scalar(u32),
    /// A constant of a formula. A user's value is never one.
    Constant(Scalar),
    /// A primitive op on the first [`Op::arity`] values, which share a dtype.
    Apply(Op, [Value; 2]),
    /// The second value where the first, a `Bit`, is set, else the third.
    Select([Value; 3]),
    /// Between any two of `Bit`, integers and floats, or between `SFloat` and a half float (to nearest even).
    /// To `Bit` it tests against zero. Integers wrap. A float is truncated, clamped to `Int64` (NaN is 0) and then
    /// wrapped, except that a positive one is clamped to `UInt64` when that is the target.
    Cast(Value),
    Real(Value),
    Imag(Value),
    Complex([Value; 2]),
    /// One value per row, from all of the row's elements.
    Reduce(Reduction, Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub kind: StepKind,
    pub dtype: DType,
}

impl Hash for Step {
    /// Every launch hashes its program, so a step is a word or two. No two steps write the same bytes.
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        use StepKind::*;
        let head = |tag: u32, detail: u32, first: u32| {
            u64::from(tag | (self.dtype as u32) << 8 | detail << 16) | u64::from(first) << 32
        };
        let pair = |first: Value, second: Value| u128::from(first.0) << 64 | u128::from(second.0) << 96;
        match self.kind {
            Load(input) => state.write_u64(head(0, 0, input)),
            Offset(input) => state.write_u64(head(1, 0, input)),
            Scalar(number) => state.write_u64(head(2, 0, number)),
            Cast(value) => state.write_u64(head(3, 0, value.0)),
            Real(value) => state.write_u64(head(4, 0, value.0)),
            Imag(value) => state.write_u64(head(5, 0, value.0)),
            Apply(op, [a, b]) => state.write_u128(u128::from(head(6, op as u32, 0)) | pair(a, b)),
            Complex([a, b]) => state.write_u128(u128::from(head(7, 0, 0)) | pair(a, b)),
            Select([a, b, c]) => state.write_u128(u128::from(head(8, 0, a.0)) | pair(b, c)),
            Gather(input, value) => state.write_u128(u128::from(head(11, 0, input)) | pair(value, value)),
            Reduce(reduction, value) => (head(9, 0, value.0), reduction).hash(state),
            Constant(constant) => (head(10, 0, 0), constant).hash(state),
        }
    }
}

impl StepKind {
    /// The earlier values that this step reads.
    #[inline]
    pub fn arguments(&self) -> &[Value] {
        use StepKind::*;
        match self {
            Load(_) | Offset(_) | Scalar(_) | Constant(_) => &[],
            Apply(op, values) => &values[..op.arity()],
            Select(values) => values,
            Complex(values) => values,
            Cast(value) | Real(value) | Imag(value) | Reduce(_, value) | Gather(_, value) => {
                std::slice::from_ref(value)
            }
        }
    }

    /// Every value held, for renumbering. An op of one argument holds it twice.
    #[inline]
    pub fn values_mut(&mut self) -> &mut [Value] {
        use StepKind::*;
        match self {
            Load(_) | Offset(_) | Scalar(_) | Constant(_) => &mut [],
            Apply(_, values) | Complex(values) => values,
            Select(values) => values,
            Cast(value) | Real(value) | Imag(value) | Reduce(_, value) | Gather(_, value) => {
                std::slice::from_mut(value)
            }
        }
    }
}

/// How often a value changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Never: it comes from scalars and constants.
    Uniform,
    /// Once per row: it comes from reductions and uniform values.
    Row,
    Element,
}

/// When a value can be computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stage {
    pub level: Level,
    /// How many passes over the row must have ended first.
    pub passes_before: u32,
}

/// Steps in an order that computes arguments first. Each one is needed by a store.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program {
    pub steps: Vec<Step>,
    /// The value that goes to each output.
    pub stores: Vec<Value>,
}

impl Program {
    #[inline]
    pub fn dtype(&self, value: Value) -> DType {
        self.steps[value.index()].dtype
    }

    /// The stage of every step.
    pub fn stages(&self) -> Vec<Stage> {
        let mut stages: Vec<Stage> = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            let mut stage = Stage { level: Level::Uniform, passes_before: 0 };
            for argument in step.kind.arguments().iter().map(|value| stages[value.index()]) {
                stage.level = stage.level.max(argument.level);
                stage.passes_before = stage.passes_before.max(argument.passes_before);
            }
            stages.push(match step.kind {
                StepKind::Load(_) | StepKind::Offset(_) | StepKind::Gather(..) => {
                    Stage { level: Level::Element, ..stage }
                }
                StepKind::Reduce(..) => Stage { level: Level::Row, passes_before: stage.passes_before + 1 },
                _ => stage,
            });
        }
        stages
    }

    /// How many passes the program makes over each row: more than one when elements depend on a reduction.
    pub fn passes(&self) -> u32 {
        // The usual reduction is the last step.
        let mut rest = self.steps.iter().skip_while(|step| !matches!(step.kind, StepKind::Reduce(..)));
        if rest.nth(1).is_none() {
            return 1;
        }
        let needed = |stage: Stage| stage.passes_before + u32::from(stage.level == Level::Element);
        self.stages().into_iter().map(needed).max().unwrap_or(0).max(1)
    }

    pub fn reductions(&self) -> impl Iterator<Item = (Reduction, Value)> {
        self.steps.iter().filter_map(|step| match step.kind {
            StepKind::Reduce(reduction, value) => Some((reduction, value)),
            _ => None,
        })
    }
}

impl fmt::Display for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Step { kind, dtype }) in self.steps.iter().enumerate() {
            let action = match kind {
                StepKind::Load(input) => format!("load input {input}"),
                StepKind::Offset(input) => format!("offset of input {input}"),
                StepKind::Gather(input, _) => format!("gather from input {input} at"),
                StepKind::Scalar(scalar) => format!("scalar {scalar}"),
                StepKind::Constant(constant) => format!("{:?}", constant.number()),
                StepKind::Apply(op, _) => op.name().into(),
                StepKind::Select(_) => "select".into(),
                StepKind::Cast(_) => "cast".into(),
                StepKind::Real(_) => "real".into(),
                StepKind::Imag(_) => "imag".into(),
                StepKind::Complex(_) => "complex".into(),
                StepKind::Reduce(reduction, _) => format!("reduce {reduction:?}"),
            };
            let arguments: String = kind.arguments().iter().map(|value| format!(" v{}", value.0)).collect();
            writeln!(formatter, "  v{index}: {dtype} = {action}{arguments}")?;
        }
        self.stores
            .iter()
            .enumerate()
            .try_for_each(|(output, value)| writeln!(formatter, "  output {output} = v{}", value.0))
    }
}
