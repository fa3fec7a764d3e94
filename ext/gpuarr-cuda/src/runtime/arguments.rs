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
#[derive(Clone)]
pub struct Arguments {
    /// Zeros from `len` on, so padding is only skipped.
    room: Vec<u8>,
    len: usize,
}

impl Default for Arguments {
    #[inline]
    fn default() -> Arguments {
        Arguments { room: vec![0; 256], len: 0 }
    }
}

impl Arguments {
    #[inline]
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
        let start = (self.len + alignment - 1) & !(alignment - 1);
        self.len = start + bytes.len();
        match self.room.get_mut(start..self.len) {
            Some(place) => place.copy_from_slice(bytes),
            None => self.grow(start, bytes),
        }
        self
    }

    #[cold]
    fn grow(&mut self, start: usize, bytes: &[u8]) {
        self.room.resize(2 * self.len, 0);
        self.room[start..self.len].copy_from_slice(bytes);
    }

    /// Pads as the end of a struct with this alignment does.
    #[inline]
    pub fn align(&mut self, alignment: usize) -> &mut Arguments {
        self.push_bytes(&[], alignment)
    }

    /// Where the next value goes, if it has this alignment.
    #[inline]
    pub fn next_place(&self, alignment: usize) -> usize {
        self.len.next_multiple_of(alignment)
    }

    /// Replaces a value that has been added.
    #[inline]
    pub fn set(&mut self, place: usize, bytes: &[u8]) {
        self.room[place..][..bytes.len()].copy_from_slice(bytes);
    }

    pub fn bytes(&self) -> &[u8] {
        &self.room[..self.len]
    }
}
