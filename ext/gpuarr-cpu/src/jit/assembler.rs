//! The x86-64 instructions that compiled chains are made of, as bytes. The fields have the names of Intel's manual.

/// The prefix, the opcode map and the opcode of an AVX-512 instruction, and its `W` bit.
#[derive(Clone, Copy)]
pub struct Opcode(pub Prefix, pub Map, pub u8, pub bool);

#[derive(Clone, Copy)]
pub enum Prefix {
    Plain,
    P66,
    F3,
    F2,
}

#[derive(Clone, Copy)]
pub enum Map {
    M0F = 1,
    M38,
    M3A,
}

/// The general registers in use, all of which a callee may change.
#[derive(Clone, Copy)]
pub enum General {
    Rax = 0,
    Rcx = 1,
    Rdx = 2,
    /// The column.
    Rsi = 6,
    /// The routine's argument, an array of words.
    Rdi = 7,
    R8 = 8,
}

/// An instruction's `r/m` operand.
#[derive(Clone, Copy)]
pub enum Rm {
    Vector(u8),
    /// This many bytes past an address.
    At(General, usize),
    /// Past an address by this many bytes, and by the column in elements of this size.
    Column(General, usize, usize),
}

/// Which lanes an instruction gives, by the number of a mask register.
#[derive(Clone, Copy)]
pub enum Lanes {
    All,
    Merged(u8),
    Zeroed(u8),
}

#[derive(Clone, Copy)]
pub enum Jump {
    Always,
    IfBelow,
    IfAboveOrEqual,
    IfNotZero,
}

#[derive(Default)]
pub struct Assembler(pub Vec<u8>);

impl Assembler {
    /// An instruction on vectors of `bytes` bytes, or of 16 if that is more. One with no `second` operand is given 0.
    pub fn vector(&mut self, opcode: Opcode, bytes: usize, lanes: Lanes, [first, second]: [u8; 2], last: Rm) {
        let Opcode(prefix, map, code, w) = opcode;
        let (mask, z) = match lanes {
            Lanes::All => (0, 0),
            Lanes::Merged(mask) => (mask, 0),
            Lanes::Zeroed(mask) => (mask, 1),
        };
        let rm = match last {
            Rm::Vector(number) => number,
            Rm::At(base, _) | Rm::Column(base, ..) => base as u8,
        };
        let inverted = |number: u8, bit: u8| !number >> bit & 1;
        let extensions = inverted(first, 3) << 3 | inverted(rm, 4) << 2 | inverted(rm, 3) << 1 | inverted(first, 4);
        self.0.extend([
            0x62,
            extensions << 4 | map as u8,
            u8::from(w) << 7 | (!second & 15) << 3 | 4 | prefix as u8,
            z << 7 | ((bytes / 32) as u8) << 5 | inverted(second, 4) << 3 | mask,
            code,
        ]);
        self.operands(first, last);
    }

    /// The byte that ends some instructions.
    pub fn immediate(&mut self, byte: u8) {
        self.0.push(byte);
    }

    /// Displacements take four bytes, since AVX-512 scales shorter ones.
    fn operands(&mut self, register: u8, last: Rm) {
        let fields = |mode: u8, middle: u8, low: u8| mode << 6 | (middle & 7) << 3 | low & 7;
        match last {
            Rm::Vector(number) => self.0.push(fields(3, register, number)),
            Rm::At(base, offset) => self.with_number(&[fields(2, register, base as u8)], offset),
            Rm::Column(base, offset, size) => {
                let scaled = fields(size.ilog2() as u8, General::Rsi as u8, base as u8);
                self.with_number(&[fields(2, register, 4), scaled], offset);
            }
        }
    }

    fn with_number(&mut self, head: &[u8], number: usize) {
        self.0.extend(head.iter().chain(&(number as u32).to_le_bytes()));
    }

    fn on_word(&mut self, head: &[u8], register: u8, word: usize) {
        self.0.extend(head);
        self.operands(register, Rm::At(General::Rdi, word * size_of::<usize>()));
    }

    /// `endbr64`, and `mov r8, address`.
    pub fn enter(&mut self, address: usize) {
        self.0.extend([0xF3, 0x0F, 0x1E, 0xFA, 0x49, 0xB8].into_iter().chain(address.to_le_bytes()));
    }

    /// `vzeroupper` and `ret`.
    pub fn leave(&mut self) {
        self.0.extend([0xC5, 0xF8, 0x77, 0xC3]);
    }

    /// `mov`, to one of the first eight registers.
    pub fn load_word(&mut self, to: General, word: usize) {
        self.on_word(&[0x48, 0x8B], to as u8, word);
    }

    /// `kmovq`
    pub fn load_mask(&mut self, mask: u8, word: usize) {
        self.on_word(&[0xC4, 0xE1, 0xF8, 0x90], mask, word);
    }

    pub fn add_words(&mut self, to: usize, other: usize) {
        self.load_word(General::Rax, other);
        self.on_word(&[0x48, 0x01], General::Rax as u8, to);
    }

    pub fn decrement_word(&mut self, word: usize) {
        self.on_word(&[0x48, 0xFF], 1, word);
    }

    /// `prefetcht0`, through one of the first eight registers.
    pub fn prefetch(&mut self, place: Rm) {
        self.0.extend([0x0F, 0x18]);
        self.operands(1, place);
    }

    pub fn clear_column(&mut self) {
        self.0.extend([0x31, 0xF6]);
    }

    pub fn advance_column(&mut self, by: usize) {
        self.with_number(&[0x48, 0x81, 0xC6], by);
    }

    pub fn compare_column(&mut self, word: usize) {
        self.on_word(&[0x48, 0x3B], General::Rsi as u8, word);
    }

    pub fn here(&self) -> usize {
        self.0.len()
    }

    /// Gives the place after the jump, by which [`patch`](Assembler::patch) can change its target.
    pub fn jump(&mut self, when: Jump, target: usize) -> usize {
        let head: &[u8] = match when {
            Jump::Always => &[0xE9],
            Jump::IfBelow => &[0x0F, 0x82],
            Jump::IfAboveOrEqual => &[0x0F, 0x83],
            Jump::IfNotZero => &[0x0F, 0x85],
        };
        self.with_number(head, target.wrapping_sub(self.here() + head.len() + size_of::<u32>()));
        self.here()
    }

    /// Makes an earlier jump come here.
    pub fn patch(&mut self, jump: usize) {
        let distance = (self.here() - jump) as u32;
        self.0[jump - size_of::<u32>()..jump].copy_from_slice(&distance.to_le_bytes());
    }
}
