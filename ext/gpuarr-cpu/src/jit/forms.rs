//! The AVX-512 form of each step that has one. It gives the bits of the step's kernel, but for the sign and payload of a NaN.

use gpuarr_core::{DType, Op, Program, StepKind, Value};

use super::assembler::Lanes::{All, Merged, Zeroed};
use super::assembler::Map::{M0F, M3A, M38};
use super::assembler::Prefix::{F2, F3, P66, Plain};
use super::assembler::Rm::{At, Vector};
use super::assembler::{Assembler, General, Lanes, Map, Opcode, Rm};

/// A mask register that any form may change.
const MASK: u8 = 7;

// The predicates for floats. Only those marked so hold for a NaN.
const UNORDERED: u8 = 0x03;
const NOT_EQUAL_OR_NAN: u8 = 0x04;
const ORDERED: u8 = 0x07;
const BELOW_OR_NAN: u8 = 0x19;
const ABOVE_OR_NAN: u8 = 0x16;
const AT_LEAST: u8 = 0x1D;

/// Whole vectors, for a float's constants one of `SFloat`s and then one of `DFloat`s. `R8` has their address.
#[repr(align(64))]
pub struct Constants(#[allow(dead_code)] [[u64; 8]; 12]);

#[derive(Clone, Copy)]
enum Constant {
    Zeros = 0,
    Ones = 1,
    SetBits = 2,
    HighestInt64 = 3,
    Sign = 4,
    Magnitude = 6,
    TwoTo63 = 8,
    TwoTo32 = 10,
    TwoToMinus32 = 11,
}

pub static CONSTANTS: Constants = {
    const fn single(bits: u32) -> [u64; 8] {
        [bits as u64 * 0x1_0000_0001; 8]
    }
    Constants([
        single(0),
        single(!0),
        single(0x0101_0101),
        [i64::MAX as u64; 8],
        single(1 << 31),
        [1 << 63; 8],
        single(!0 >> 1),
        [!0 >> 1; 8],
        single(((1u64 << 63) as f32).to_bits()),
        [((1u64 << 63) as f64).to_bits(); 8],
        single(((1u64 << 32) as f32).to_bits()),
        single((1.0 / (1u64 << 32) as f32).to_bits()),
    ])
};

impl Constant {
    fn place(self) -> Rm {
        self.of(DType::SFloat)
    }

    fn of(self, float: DType) -> Rm {
        At(General::R8, (self as usize + float.size() / 8) * 64)
    }
}

/// Of an instruction that has a version for each size of float.
fn float(dtype: DType, code: u8) -> Opcode {
    if dtype == DType::DFloat { Opcode(P66, M0F, code, true) } else { Opcode(Plain, M0F, code, false) }
}

/// The same for integers, from the narrowest on.
fn integer(size: usize, codes: [(Map, u8); 4]) -> Opcode {
    let (map, code) = codes[size.ilog2() as usize];
    Opcode(P66, map, code, size == 8)
}

/// The same where bytes and words share one opcode, and the wider two another.
fn paired(size: usize, map: Map, [narrow, wide]: [u8; 2]) -> Opcode {
    Opcode(P66, map, if size < 4 { narrow } else { wide }, matches!(size, 2 | 8))
}

/// `vmovdqu`, as a load.
pub fn load(size: usize) -> Opcode {
    Opcode(if size < 4 { F2 } else { F3 }, M0F, 0x6F, matches!(size, 2 | 8))
}

pub fn store(size: usize) -> Opcode {
    let Opcode(prefix, map, _, w) = load(size);
    Opcode(prefix, map, 0x7F, w)
}

/// `vpbroadcast`
pub fn broadcast(size: usize) -> Opcode {
    integer(size, [(M38, 0x78), (M38, 0x79), (M38, 0x58), (M38, 0x59)])
}

/// Writes one step, for vectors of `lanes` elements.
pub struct Form<'a> {
    pub code: &'a mut Assembler,
    pub lanes: usize,
    /// The result's register, which is none of the arguments'.
    pub to: u8,
}

pub fn exists(program: &Program, value: Value) -> bool {
    Form { code: &mut Assembler::default(), lanes: 8, to: 0 }.write(program, value, [0; 3]).is_some()
}

impl Form<'_> {
    pub fn write(&mut self, program: &Program, value: Value, [a, b, c]: [u8; 3]) -> Option<()> {
        let (step, is_real) = (program.steps[value.index()], |dtype: DType| !dtype.is_half() && !dtype.is_complex());
        let first = program.dtype(*step.kind.arguments().first()?);
        match step.kind {
            StepKind::Select(_) if step.dtype.size() <= 8 => {
                self.test(1, a);
                self.blend(step.dtype.size(), c, b);
            }
            _ if !is_real(first) || !is_real(step.dtype) => return None,
            StepKind::Cast(_) => self.cast(first, step.dtype, a)?,
            StepKind::Apply(op, _) if step.dtype == DType::Bit && comparison(op).is_some() => {
                self.compare(first, comparison(op)?[usize::from(first.is_float())], All, a, Vector(b));
                self.bits();
            }
            StepKind::Apply(op, _) if first.is_float() => self.on_floats(op, first, a, b)?,
            StepKind::Apply(op, _) => self.on_integers(op, first, a, b)?,
            _ => return None,
        }
        Some(())
    }

    /// `size` is that of the instruction's widest elements.
    fn emit(&mut self, opcode: Opcode, size: usize, lanes: Lanes, second: u8, last: Rm) {
        self.code.vector(opcode, self.lanes * size, lanes, [self.to, second], last);
    }

    fn on_floats(&mut self, op: Op, dtype: DType, a: u8, b: u8) -> Option<()> {
        let (code, second, last) = match op {
            Op::Add => (0x58, a, Vector(b)),                     // vaddps
            Op::Subtract => (0x5C, a, Vector(b)),                // vsubps
            Op::Multiply => (0x59, a, Vector(b)),                // vmulps
            Op::Divide => (0x5E, a, Vector(b)),                  // vdivps
            Op::Sqrt => (0x51, 0, Vector(a)),                    // vsqrtps
            Op::Negate => (0x57, a, Constant::Sign.of(dtype)),   // vxorps
            Op::Abs => (0x54, a, Constant::Magnitude.of(dtype)), // vandps
            // vmaxps and vminps give their last operand unless the other is beyond it.
            Op::AtLeast => (0x5F, b, Vector(a)),
            Op::AtMost => (0x5D, b, Vector(a)),
            _ => return self.in_several_steps(op, dtype, a, b),
        };
        self.emit(float(dtype, code), dtype.size(), All, second, last);
        Some(())
    }

    fn in_several_steps(&mut self, op: Op, dtype: DType, a: u8, b: u8) -> Option<()> {
        match op {
            Op::Maximum | Op::Minimum => {
                self.compare(dtype, ORDERED, All, b, Vector(b));
                let loses = if op == Op::Maximum { BELOW_OR_NAN } else { ABOVE_OR_NAN };
                self.compare(dtype, loses, Merged(MASK), a, Vector(b));
                self.blend(dtype.size(), a, b);
            }
            Op::IsNan => {
                self.compare(dtype, UNORDERED, All, a, Vector(a));
                self.bits();
            }
            _ => self.round(dtype, [Op::Rint, Op::Floor, Op::Ceil, Op::Trunc].iter().position(|&it| it == op)?, a),
        }
        Some(())
    }

    /// `vrndscaleps`
    fn round(&mut self, dtype: DType, mode: usize, a: u8) {
        let is_double = dtype == DType::DFloat;
        self.emit(Opcode(P66, M3A, 8 + u8::from(is_double), is_double), dtype.size(), All, 0, Vector(a));
        self.code.immediate(8 | mode as u8);
    }

    /// `vpadd`, `vpsub`, `vpmull`, `vpand`, `vpor`, `vpxor`, `vpmin`, `vpmax` and `vpabs`. None multiplies bytes.
    fn on_integers(&mut self, op: Op, dtype: DType, a: u8, b: u8) -> Option<()> {
        const XOR: [(Map, u8); 4] = [(M0F, 0xEF); 4];
        const SUBTRACT: [(Map, u8); 4] = [(M0F, 0xF8), (M0F, 0xF9), (M0F, 0xFA), (M0F, 0xFB)];
        let (size, mut second, mut last) = (dtype.size(), a, Vector(b));
        let codes = match (op, dtype.is_signed()) {
            (Op::Add, _) => [(M0F, 0xFC), (M0F, 0xFD), (M0F, 0xFE), (M0F, 0xD4)],
            (Op::Subtract, _) => SUBTRACT,
            (Op::Multiply, _) if size > 1 => [(M0F, 0xD5), (M0F, 0xD5), (M38, 0x40), (M38, 0x40)],
            (Op::And, _) => [(M0F, 0xDB); 4],
            (Op::Or, _) => [(M0F, 0xEB); 4],
            (Op::Xor, _) => XOR,
            (Op::Minimum | Op::AtMost, true) => [(M38, 0x38), (M0F, 0xEA), (M38, 0x39), (M38, 0x39)],
            (Op::Minimum | Op::AtMost, false) => [(M0F, 0xDA), (M38, 0x3A), (M38, 0x3B), (M38, 0x3B)],
            (Op::Maximum | Op::AtLeast, true) => [(M38, 0x3C), (M0F, 0xEE), (M38, 0x3D), (M38, 0x3D)],
            (Op::Maximum | Op::AtLeast, false) => [(M0F, 0xDE), (M38, 0x3E), (M38, 0x3F), (M38, 0x3F)],
            (Op::Not, _) => {
                last = if dtype == DType::Bit { Constant::SetBits } else { Constant::Ones }.place();
                XOR
            }
            (Op::Negate, _) => {
                self.emit(load(size), size, All, 0, Constant::Zeros.place());
                (second, last) = (self.to, Vector(a));
                SUBTRACT
            }
            (Op::Abs, true) => {
                (second, last) = (0, Vector(a));
                [(M38, 0x1C), (M38, 0x1D), (M38, 0x1E), (M38, 0x1F)]
            }
            _ => return None,
        };
        self.emit(integer(size, codes), size, All, second, last);
        Some(())
    }

    /// `vcmpps` or `vpcmp`: sets the mask where the predicate holds.
    fn compare(&mut self, dtype: DType, predicate: u8, lanes: Lanes, a: u8, b: Rm) {
        let opcode = match dtype.is_signed() {
            _ if dtype.is_float() => float(dtype, 0xC2),
            true => paired(dtype.size(), M3A, [0x3F, 0x1F]),
            false => paired(dtype.size(), M3A, [0x3E, 0x1E]),
        };
        self.code.vector(opcode, self.lanes * dtype.size(), lanes, [MASK, a], b);
        self.code.immediate(predicate);
    }

    /// `vptestm`: sets the mask where integers are not zero.
    fn test(&mut self, size: usize, a: u8) {
        self.code.vector(paired(size, M38, [0x26, 0x27]), self.lanes * size, All, [MASK, a], Vector(a));
    }

    /// Gives the mask as `Bit`s.
    fn bits(&mut self) {
        self.emit(load(1), 1, Zeroed(MASK), 0, Constant::SetBits.place());
    }

    /// `vpblendm`
    fn blend(&mut self, size: usize, where_clear: u8, where_set: u8) {
        self.emit(paired(size, M38, [0x66, 0x64]), size, Merged(MASK), where_clear, Vector(where_set));
    }

    /// The opcodes are those of the `vcvt` family.
    fn cast(&mut self, from: DType, to: DType, a: u8) -> Option<()> {
        let widest = from.size().max(to.size());
        match (from.is_float(), to.is_float()) {
            _ if from == to => self.resize(from, to.size(), a),
            (is_float, _) if to == DType::Bit => {
                match is_float {
                    true => self.compare(from, NOT_EQUAL_OR_NAN, All, a, Constant::Zeros.place()),
                    false => self.test(from.size(), a),
                }
                self.bits();
            }
            (true, true) => self.emit(float(from, 0x5A), widest, All, 0, Vector(a)),
            (false, false) => self.resize(from, to.size(), a),
            (false, true) if from.size() < 4 => {
                self.resize(from, 4, a);
                self.cast(DType::Int32, to, self.to)?;
            }
            (false, true) => {
                let (prefix, code) = match (from.is_signed(), to == DType::DFloat) {
                    (true, false) => (Plain, 0x5B),
                    (true, true) => (F3, 0xE6),
                    (false, false) => (F2, 0x7A),
                    (false, true) => (F3, 0x7A),
                };
                self.emit(Opcode(prefix, M0F, code, from.size() == 8), widest, All, 0, Vector(a));
            }
            (true, false) if to == DType::UInt64 => return None,
            (true, false) => self.truncate(from, to.size(), a),
        }
        Some(())
    }

    /// `vpmovsx`, `vpmovzx` or `vpmov`: extends or wraps integers to `size` bytes.
    fn resize(&mut self, from: DType, size: usize, a: u8) {
        let (narrow, wide) = (from.size().min(size), from.size().max(size));
        if narrow == wide {
            return self.emit(load(size), size, All, 0, Vector(a));
        }
        let pair = [0, 3, 5][narrow.ilog2() as usize] + (wide / narrow).ilog2() as u8 - 1;
        if size == narrow {
            self.code.vector(Opcode(F3, M38, 0x30 + pair, false), self.lanes * wide, All, [a, 0], Vector(self.to));
        } else {
            let code = if from.is_signed() { 0x20 } else { 0x30 } + pair;
            self.emit(Opcode(P66, M38, code, false), wide, All, 0, Vector(a));
        }
    }

    /// `vcvttps2dq` and its kin give the lowest integer for all that is out of range, while a cast clamps to `Int64` and wraps.
    fn truncate(&mut self, from: DType, size: usize, a: u8) {
        let to = self.to;
        let (through, highest) = if from == DType::SFloat && size <= 4 {
            // An `SFloat` past 2^31 has no fraction, so whole multiples of 2^32 can be taken off it first, exactly.
            self.emit(float(from, 0x59), 4, All, a, Constant::TwoToMinus32.place());
            self.round(from, 0, to);
            self.emit(float(from, 0x59), 4, All, to, Constant::TwoTo32.place());
            self.emit(float(from, 0x5C), 4, All, a, Vector(to));
            self.compare(from, ORDERED, All, to, Vector(to));
            self.emit(Opcode(F3, M0F, 0x5B, false), 4, Zeroed(MASK), 0, Vector(to));
            (DType::Int32, Constant::Ones)
        } else {
            self.compare(from, ORDERED, All, a, Vector(a));
            self.emit(Opcode(P66, M0F, 0x7A, from == DType::DFloat), 8, Zeroed(MASK), 0, Vector(a));
            (DType::Int64, Constant::HighestInt64)
        };
        self.compare(from, AT_LEAST, All, a, Constant::TwoTo63.of(from));
        self.emit(load(through.size()), through.size(), Merged(MASK), 0, highest.place());
        if size < through.size() {
            self.resize(through, size, to);
        }
    }
}

/// An op's predicate for integers, and that for floats.
fn comparison(op: Op) -> Option<[u8; 2]> {
    Some(match op {
        Op::Equal => [0, 0x00],
        Op::NotEqual => [4, NOT_EQUAL_OR_NAN],
        Op::Less => [1, 0x11],
        Op::LessOrEqual => [2, 0x12],
        Op::Greater => [6, 0x1E],
        Op::GreaterOrEqual => [5, AT_LEAST],
        _ => return None,
    })
}
