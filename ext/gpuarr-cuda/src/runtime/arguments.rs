//! What a launch is given: its grid and its parameters.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
    /// Bytes of dynamic shared memory per block.
    pub shared: u32,
}

impl Grid {
    /// The most blocks along the first axis.
    pub const MOST_BLOCKS: usize = i32::MAX as usize;

    /// A line of blocks, each a line of threads.
    pub fn linear(blocks: usize, threads: usize) -> Grid {
        assert!(blocks <= Grid::MOST_BLOCKS, "{blocks} blocks do not fit in a grid");
        Grid { blocks: [blocks as u32, 1, 1], threads: [threads as u32, 1, 1], shared: 0 }
    }
}

/// A kernel's parameters, laid out as a C struct of them would be. An address is a `usize`.
pub struct Arguments(Vec<u8>);

impl Default for Arguments {
    fn default() -> Arguments {
        Arguments(Vec::with_capacity(512))
    }
}

impl Arguments {
    pub fn new() -> Arguments {
        Arguments::default()
    }

    #[inline]
    pub fn push<T: bytemuck::NoUninit>(&mut self, value: T) -> &mut Arguments {
        self.push_bytes(bytemuck::bytes_of(&value), align_of::<T>())
    }

    /// Adds a value whose type is known only at run time. `alignment` is a power of two.
    #[inline(always)]
    pub fn push_bytes(&mut self, bytes: &[u8], alignment: usize) -> &mut Arguments {
        self.align(alignment).0.extend_from_slice(bytes);
        self
    }

    /// Pads as the end of a struct with this alignment does.
    #[inline]
    pub fn align(&mut self, alignment: usize) -> &mut Arguments {
        while self.0.len() & (alignment - 1) != 0 {
            self.0.push(0);
        }
        self
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}
