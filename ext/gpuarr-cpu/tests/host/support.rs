//! Seeded data, views with awkward strides, and the comparison of a loop with the reference.

use gpuarr_core::layout::extent;
use gpuarr_core::plan::{Loop, Strided};
use gpuarr_core::program::Level;
use gpuarr_core::{Buffer, Builder, DType, Dims, Number, Plan, Scalar, StepKind, Term};

use crate::reference;

/// A linear congruential generator, with its high bits folded onto the weak low ones.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        self.0 ^ (self.0 >> 32)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.bits() % bound as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub fn fraction(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// A whole number so small that sums of them are exact in any order.
    pub fn small(&mut self, dtype: DType) -> Scalar {
        Scalar::new(dtype, Number::Complex(self.below(15) as f64 - 7.0, self.below(3) as f64))
    }

    /// Any value, with the troublesome ones common.
    pub fn any(&mut self, dtype: DType) -> Scalar {
        const SPECIAL: &[f64] = &[0.0, 0.5, 1.5, 2.5, 2147483647.5, 3e9, 1e19, 1e30, 1e-40, f64::INFINITY, f64::NAN];
        match (self.below(4), dtype.range()) {
            (0, _) => self.small(dtype),
            (1, Some((low, high))) => Scalar::integer(dtype, self.pick(&[low, low + 1, high - 1, high, 8, 31, 32, 64])),
            (_, Some(_)) => Scalar::integer(dtype, (self.bits() as i64 >> self.below(64)).into()),
            (1, None) => Scalar::float(dtype, self.pick(SPECIAL) * self.pick(&[1.0, -1.0])),
            (_, None) => Scalar::new(dtype, Number::Complex(600.0 * self.fraction() - 300.0, self.fraction())),
        }
    }

    /// A view of `shape`: contiguous, or else with axes that may be stepped, reversed, padded, swapped or repeated.
    pub fn view(
        &mut self,
        slot: usize,
        shape: &[usize],
        unit: usize,
        awkward: bool,
        repeats: bool,
    ) -> (Strided, usize) {
        let mut order: Dims = (0..shape.len()).rev().collect();
        if awkward && self.below(2) == 0 {
            order.swap(0, self.below(shape.len()));
        }
        let (mut strides, mut span) = (Dims::from_elem(0, shape.len()), unit as isize);
        for axis in order {
            if !(awkward && repeats && self.below(5) == 0) {
                strides[axis] = span * if awkward { self.pick(&[1, 1, 1, 1, 1, 1, 1, -1, 2, 3, 4, -2]) } else { 1 };
                span = strides[axis].abs() * (shape[axis] + usize::from(awkward && self.below(4) == 0)) as isize;
            }
        }
        let (low, high) = extent(shape, &strides, 0);
        let offset = (self.below(3) * unit) as isize - low;
        (Strided { slot, offset, strides }, (offset + high) as usize + 2 * unit)
    }
}

pub fn buffer(bytes: &[u8]) -> Buffer {
    let buffer = gpuarr_cpu::backend().allocate(bytes.len()).unwrap();
    gpuarr_cpu::backend().upload(bytes, &buffer, 0).unwrap();
    buffer
}

pub fn contents(buffer: &Buffer) -> Vec<u8> {
    buffer.with_bytes(0, buffer.len(), <[u8]>::to_vec)
}

pub fn packed(values: impl IntoIterator<Item = Scalar>) -> Vec<u8> {
    let mut bytes = Vec::new();
    values.into_iter().for_each(|value| bytes.extend(value.bytes()));
    bytes
}

/// Runs a plan on copies of `memory`, and gives what they then hold.
pub fn run(plan: &Plan, memory: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let buffers: Vec<Buffer> = memory.iter().map(|bytes| buffer(bytes)).collect();
    let borrowed: Vec<&Buffer> = buffers.iter().collect();
    plan.check(&borrowed).unwrap();
    gpuarr_cpu::backend().run(plan, &borrowed).unwrap();
    buffers.iter().map(contents).collect()
}

/// A loop with its buffers: one for each input, then one for each output.
pub struct Case {
    pub plan: Loop,
    pub memory: Vec<Vec<u8>>,
}

pub struct Setting<'a> {
    pub shape: &'a [usize],
    pub reduced: usize,
    pub awkward: bool,
    pub values: fn(&mut Random, DType) -> Scalar,
}

impl Setting<'_> {
    pub fn case(&self, random: &mut Random, stores: impl Fn(&Builder) -> Vec<Term>) -> Case {
        let builder = Builder::new();
        let stores = stores(&builder).iter().map(|term| term.value()).collect();
        let program = builder.finish(stores);
        let (mut inputs, mut outputs, mut scalars, mut memory) = (vec![], vec![], vec![], vec![]);
        for step in &program.steps {
            if let StepKind::Load(input) | StepKind::Offset(input) = step.kind {
                let (view, len) = random.view(input as usize, self.shape, step.dtype.size(), self.awkward, true);
                inputs.push(view);
                memory.push(packed((0..len / step.dtype.size()).map(|_| (self.values)(random, step.dtype))));
            } else if let StepKind::Scalar(_) = step.kind {
                scalars.push((self.values)(random, step.dtype));
            }
        }
        let stages = program.stages();
        for &value in &program.stores {
            let rank = self.shape.len() - if stages[value.index()].level == Level::Row { self.reduced } else { 0 };
            let unit = program.dtype(value).size();
            let (mut view, len) = random.view(memory.len(), &self.shape[..rank], unit, self.awkward, false);
            view.strides.resize(self.shape.len(), 0);
            outputs.push(view);
            memory.push(vec![1; len]);
        }
        Case {
            plan: Loop {
                program,
                shape: self.shape.into(),
                reduced: self.reduced,
                order: None,
                inputs,
                outputs,
                scalars,
            },
            memory,
        }
    }
}

impl Case {
    pub fn run(&self) -> Vec<Vec<u8>> {
        run(&Plan::Loop(self.plan.clone()), &self.memory)
    }

    /// Fails unless the outputs have the reference's bits, or lie within a relative `tolerance` that is not 0, and
    /// all else is untouched. Any NaN equals any other.
    pub fn check(&self, tolerance: f64) {
        let (mut actual, expected) = (self.run(), reference::run(&self.plan, &self.memory));
        for (output, &value) in self.plan.outputs.iter().zip(&self.plan.program.stores) {
            let dtype = self.plan.program.dtype(value);
            let pairs = actual[output.slot].chunks_mut(dtype.size()).zip(expected[output.slot].chunks(dtype.size()));
            for (at, (found, wanted)) in pairs.enumerate().filter(|(_, (found, wanted))| found != wanted) {
                let [a, b] = [&*found, wanted].map(|bytes| Scalar::from_bytes(dtype, bytes).number().parts());
                let near = |a: f64, b: f64| {
                    a.to_bits() == b.to_bits()
                        || (a.is_nan() && b.is_nan())
                        || (tolerance > 0.0 && (a - b).abs() <= tolerance * b.abs())
                };
                let close = dtype.range().is_none() && near(a.0, b.0) && near(a.1, b.1);
                assert!(close, "{a:?} is not {b:?} at {at} of slot {} in {:?}", output.slot, self.plan);
                found.copy_from_slice(wanted);
            }
        }
        assert!(actual == expected, "an input was changed by {:?}", self.plan);
    }
}
