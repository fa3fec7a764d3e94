//! Free blocks kept for reuse.
//!
//! Garbage arrives in bursts, one per collection, and the next burst tends to need the same sizes. So the pool may
//! hold about one collection's worth, and never grows the process much past what was once in use at the same time.

use std::collections::VecDeque;

use super::block::{Block, Class};
use super::pages::Slab;
use crate::moves::cache::prefetch;

/// What the pool may hold however little is live: twice the garbage that the engine then lets gather.
const FLOOR: usize = 192 << 20;
/// What it may hold beyond the peak, so that a mix of small sizes settles.
const SLACK: usize = 16 << 20;
/// Up to this size, the block that is next in line is fetched into cache while Ruby works on the next call. It has been
/// garbage for a while, and is too short for the processor to fetch it ahead by itself.
const FETCHED_AHEAD: usize = 16 << 10;

pub struct Pool {
    /// For each class, its blocks with the times they came back, oldest first.
    classes: Vec<VecDeque<(u64, Block)>>,
    slab: Slab,
    clock: u64,
    bytes: usize,
    peak_in_use: usize,
}

impl Pool {
    pub const fn new() -> Pool {
        Pool { classes: Vec::new(), slab: Slab::EMPTY, clock: 0, bytes: 0, peak_in_use: 0 }
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The block released last, which is likeliest to be in cache, or else a new one.
    pub fn take(&mut self, class: Class, in_use: usize, capacity: usize) -> Option<Block> {
        let in_use = in_use + class.size();
        self.peak_in_use = self.peak_in_use.max(in_use);
        if class.index() >= self.classes.len() {
            self.classes.resize_with(class.index() + 1, VecDeque::new);
        }
        let blocks = &mut self.classes[class.index()];
        if let Some((_, block)) = blocks.pop_back() {
            self.bytes -= class.size();
            if let Some((_, next)) = blocks.back().filter(|_| class.size() <= FETCHED_AHEAD) {
                prefetch(next.address(), class.size());
            }
            return Some(block);
        }
        let ceiling = capacity.min(self.peak_in_use + self.peak_in_use / 4 + SLACK);
        self.shrink_to(ceiling.saturating_sub(in_use));
        Block::new(class, &mut self.slab).or_else(|| {
            self.shrink_to(0);
            Block::new(class, &mut self.slab)
        })
    }

    pub fn put(&mut self, block: Block, in_use: usize, capacity: usize) {
        let class = block.class();
        let Some(blocks) = self.classes.get_mut(class.index()) else { return };
        if blocks.try_reserve(1).is_ok() {
            self.clock += 1;
            self.bytes += class.size();
            blocks.push_back((self.clock, block));
            self.shrink_to((FLOOR + 2 * (in_use + class.size())).min(capacity.saturating_sub(in_use)));
        }
    }

    /// Drops the blocks that have waited longest.
    pub fn shrink_to(&mut self, bytes: usize) {
        while self.bytes > bytes {
            let oldest = self.classes.iter_mut().min_by_key(|blocks| blocks.front().map_or(u64::MAX, |block| block.0));
            let Some((_, block)) = oldest.and_then(VecDeque::pop_front) else { return };
            self.bytes -= block.class().size();
        }
    }
}
