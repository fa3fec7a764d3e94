//! The host's half of `kernels/index.cuh`.

use gpuarr_core::layout::extent;
use gpuarr_core::{Error, Result};

use crate::runtime::{Arguments, Grid};

/// The width of a kernel's index arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Indexing {
    Narrow,
    Wide,
}

/// A bit for each axis whose stride is not 0.
pub fn moving_axes(strides: &[isize]) -> u64 {
    strides.iter().rev().fold(0, |bits, &stride| bits << 1 | u64::from(stride != 0))
}

/// How far from its first element an operand reaches, in elements of `unit` bytes.
pub fn reach(shape: &[usize], strides: &[isize], unit: usize) -> usize {
    let (low, high) = extent(shape, strides, 0);
    low.unsigned_abs().max(high as usize) >> unit.trailing_zeros()
}

/// The blocks that cover `size` things, `each` at a time.
pub fn blocks(size: usize, each: usize, shape: &[usize]) -> Result<usize> {
    let blocks = size.div_ceil(each);
    if blocks <= Grid::MOST_BLOCKS { Ok(blocks) } else { Err(Error::TooLarge { shape: shape.to_vec() }) }
}

impl Indexing {
    /// For counts and offsets up to `largest`, with room for the threads that overshoot.
    pub fn holding(largest: usize) -> Indexing {
        const OVERSHOOT: usize = 1 << 26;
        if largest < (1 << 31) - OVERSHOOT { Indexing::Narrow } else { Indexing::Wide }
    }

    pub fn bytes(self) -> usize {
        if self == Indexing::Narrow { 4 } else { 8 }
    }

    pub fn definitions(self) -> String {
        let bits = 8 * self.bytes();
        format!("#include \"types.cuh\"\ntypedef UInt{bits} Index;\ntypedef Int{bits} Offset;\n")
    }

    /// A negative stride wraps, as the kernel's arithmetic does.
    #[inline]
    pub fn push(self, arguments: &mut Arguments, value: usize) {
        match self {
            Indexing::Narrow => arguments.push(value as u32),
            Indexing::Wide => arguments.push(value as u64),
        };
    }

    pub fn push_shape(self, arguments: &mut Arguments, shape: impl IntoIterator<Item = usize>) {
        for len in shape {
            let (magic, shift) = self.reciprocal(len);
            [len, magic, shift].into_iter().for_each(|value| self.push(arguments, value));
        }
    }

    /// An `Operand` whose type takes `unit` bytes. The strides are in bytes.
    #[inline]
    pub fn push_operand(self, arguments: &mut Arguments, address: usize, strides: &[isize], unit: usize) {
        arguments.push(address);
        let mut is_still = true;
        for &stride in strides.iter().filter(|&&stride| stride != 0) {
            self.push(arguments, (stride >> unit.trailing_zeros()) as usize);
            is_still = false;
        }
        if is_still {
            self.push(arguments, 0);
        }
        arguments.align(size_of::<usize>());
    }

    /// `n / len` is the high half of `2 * n * magic`, shifted, for every `n` whose top bit is clear.
    fn reciprocal(self, len: usize) -> (usize, usize) {
        let shift = len.next_power_of_two().trailing_zeros() as usize;
        match self {
            Indexing::Narrow => ((1usize << (31 + shift)).div_ceil(len), shift),
            Indexing::Wide => ((1u128 << (63 + shift)).div_ceil(len as u128) as usize, shift),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reciprocals_divide_exactly() {
        for indexing in [Indexing::Narrow, Indexing::Wide] {
            let bits = 8 * indexing.bytes();
            let largest = (1usize << (bits - 1)) - 1;
            let near_powers = (1..bits - 1).flat_map(|power| [(1 << power) - 1, 1 << power, (1 << power) + 1]);
            for len in (1..1000).chain(near_powers) {
                let (magic, shift) = indexing.reciprocal(len);
                assert_eq!(magic as u128 >> bits, 0);
                for n in [0, len - 1, len, largest / len * len - 1, largest / len * len, largest] {
                    assert_eq!((2 * n as u128 * magic as u128) >> bits >> shift, (n / len) as u128, "{n} / {len}");
                }
            }
        }
    }
}
