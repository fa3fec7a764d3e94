//! Finds the arithmetic that formulas spell out on the parts of complex numbers, and does it on whole ones.
//!
//! Splitting and joining parts takes a pass over the tile each. The whole forms round exactly as the formulas do.

use gpuarr_core::Op::{Add, Conjugate, Multiply, Negate, Subtract, TimesI};
use gpuarr_core::StepKind::{Apply, Cast, Complex, Imag, Real};
use gpuarr_core::program::Level;
use gpuarr_core::{Builder, Program, StepKind, Value};
use rustc_hash::FxHashMap;

/// A program with the same results, if that is less work. It has steps that only this back end runs.
pub fn rejoined(program: &Program) -> Option<Program> {
    program.steps.iter().find(|step| matches!(step.kind, Complex(_)))?;
    let mut joiner = Joiner { program, builder: Builder::new(), moved: Vec::new(), joined: FxHashMap::default() };
    for step in &program.steps {
        let mut kind = step.kind;
        kind.values_mut().iter_mut().for_each(|value| *value = joiner.moved[value.index()]);
        let value = match step.kind {
            Complex([re, im]) => joiner.join(re, im),
            _ => joiner.builder.push(kind, step.dtype).value(),
        };
        joiner.moved.push(value);
    }
    let stores = program.stores.iter().map(|value| joiner.moved[value.index()]).collect();
    Some(joiner.builder.finish(stores)).filter(|rejoined| work(rejoined) < work(program))
}

/// The bytes that the steps write for each element.
fn work(program: &Program) -> usize {
    let steps = program.steps.iter().zip(program.stages());
    steps.filter(|(_, stage)| stage.level == Level::Element).map(|(step, _)| step.dtype.size()).sum()
}

struct Joiner<'a> {
    program: &'a Program,
    builder: Builder,
    /// What each of the program's values has become.
    moved: Vec<Value>,
    joined: FxHashMap<[Value; 2], Value>,
}

impl Joiner<'_> {
    /// The new complex value whose parts are two of the program's.
    fn join(&mut self, re: Value, im: Value) -> Value {
        if let Some(&known) = self.joined.get(&[re, im]) {
            return known;
        }
        let kind = match (self.kind(re), self.kind(im)) {
            (Real(whole), Imag(same)) if whole == same => return self.moved[whole.index()],
            (Apply(op @ (Add | Subtract | Negate), [a, b]), Apply(same, [c, d])) if op == same => {
                Apply(op, [self.join(a, c), self.join(b, d)])
            }
            (Cast(a), Cast(b)) if self.are_parts(a, b) => Cast(self.join(a, b)),
            (_, Apply(Negate, [b, _])) if self.are_parts(re, b) => Apply(Conjugate, [self.join(re, b); 2]),
            (Apply(Negate, [b, _]), _) if self.are_parts(im, b) => Apply(TimesI, [self.join(im, b); 2]),
            _ => match self.factors(re, im) {
                Some([a, b, c, d]) => Apply(Multiply, [self.join(a, b), self.join(c, d)]),
                None => Complex([re, im].map(|part| self.moved[part.index()])),
            },
        };
        let value = self.builder.push(kind, self.program.dtype(re).complex()).value();
        self.joined.insert([re, im], value);
        value
    }

    fn kind(&self, value: Value) -> StepKind {
        self.program.steps[value.index()].kind
    }

    fn are_parts(&self, re: Value, im: Value) -> bool {
        matches!((self.kind(re), self.kind(im)), (Real(whole), Imag(same)) if whole == same)
    }

    /// `[a, b, c, d]`, if the parts are those of `(a + bi) * (c + di)`.
    fn factors(&self, re: Value, im: Value) -> Option<[Value; 4]> {
        let (Apply(Subtract, [ac, bd]), Apply(Add, [ad, bc])) = (self.kind(re), self.kind(im)) else { return None };
        let (Apply(Multiply, [a, c]), Apply(Multiply, [b, d])) = (self.kind(ac), self.kind(bd)) else { return None };
        (self.kind(ad) == Apply(Multiply, [a, d]) && self.kind(bc) == Apply(Multiply, [b, c])).then_some([a, b, c, d])
    }
}
