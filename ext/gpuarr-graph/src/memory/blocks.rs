//! Single elements of a GPU array, which are read and written in host copies of the blocks around them.

use std::rc::Rc;

use gpuarr_core::{Device, Result};

use super::Memory;
use super::lease::Lease;
use super::residence::{SMALL_DATA, home};
use crate::ir::node::Node;
use crate::ir::storage::Block;

/// Fetching this many bytes takes about as long as fetching one.
pub const BLOCK: usize = 16 << 10;
/// Once one block in this many has been fetched, moving the whole array would have been as quick.
const BLOCKS_PER_MISS: usize = 32;

impl Memory {
    /// Copies one element out of a stored node that the caller holds.
    pub fn read_element(&self, node: &Rc<Node>, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.fetch(node, offset, bytes.len())?;
        exchange(node, offset, bytes, false);
        Ok(())
    }

    /// Copies one element into a node that the caller has claimed. `may_use_gpu` lets it stay there alone.
    pub fn write_element(&self, node: &Rc<Node>, offset: usize, bytes: &mut [u8], may_use_gpu: bool) -> Result<()> {
        if node.bytes() <= SMALL_DATA {
            self.make_resident(node, Device::Cpu)?;
        }
        if node.is_stored_on(Device::Cpu) {
            let home = home(node).filter(|&home| may_use_gpu && node.is_stored_on(home)).unwrap_or(Device::Cpu);
            self.backend(home)?;
            node.keep_only(home);
        }
        self.fetch(node, offset, bytes.len())?;
        exchange(node, offset, bytes, true);
        Ok(())
    }

    pub(super) fn flush_blocks(&self, node: &Node) -> Result<()> {
        let (gpu, lease) = (self.backend(Device::Cuda)?, Lease::of(node));
        let mut blocks = std::mem::take(&mut node.stored_mut().on_gpu().blocks);
        let outcome = blocks.iter_mut().filter(|(_, block)| block.is_dirty).try_for_each(|(number, block)| {
            self.count_transfer(block.bytes.len());
            gpu.upload(&block.bytes, &lease.window(Device::Cuda, 0), number * BLOCK)
        });
        // The blocks are the only copy of what was written to them, until all have been sent.
        node.stored_mut().on_gpu().blocks = blocks;
        outcome.map(|()| node.stored_mut().on_gpu().forget_blocks())
    }

    /// Makes a range of bytes available on the host, in blocks or by moving the whole node there.
    fn fetch(&self, node: &Rc<Node>, offset: usize, len: usize) -> Result<()> {
        if node.bytes() <= SMALL_DATA {
            node.whereabouts.copy_to(Device::Cpu);
            return self.make_resident(node, Device::Cpu);
        }
        // A field of a record may straddle two blocks.
        (offset / BLOCK..=(offset + len - 1) / BLOCK).try_for_each(|number| self.fetch_block(node, number))
    }

    fn fetch_block(&self, node: &Rc<Node>, number: usize) -> Result<()> {
        if node.is_stored_on(Device::Cpu) {
            return Ok(());
        }
        let gpu = self.backend(Device::Cuda)?;
        let fetched = node.stored_mut().on_gpu().blocks.len();
        if node.stored_mut().on_gpu().blocks.contains_key(&number) {
            return Ok(());
        } else if fetched > 4 + node.bytes() / BLOCK / BLOCKS_PER_MISS {
            return self.move_to_host(node);
        }
        let mut bytes = vec![0; BLOCK.min(node.bytes() - number * BLOCK)];
        gpu.download(&Lease::of(node).window(Device::Cuda, 0), number * BLOCK, &mut bytes)?;
        self.count_transfer(bytes.len());
        node.stored_mut().on_gpu().blocks.insert(number, Block { bytes, is_dirty: false });
        Ok(())
    }
}

/// Copies bytes that have been fetched out of a node, or into it.
fn exchange(node: &Node, offset: usize, bytes: &mut [u8], write: bool) {
    let (mut stored, len) = (node.stored_mut(), bytes.len());
    if let Some(host) = &stored.host {
        return match write {
            true => host.with_bytes_mut(offset, len, |held| held.copy_from_slice(bytes)),
            false => host.with_bytes(offset, len, |held| bytes.copy_from_slice(held)),
        };
    }
    let gpu = stored.on_gpu();
    for number in offset / BLOCK..=(offset + len - 1) / BLOCK {
        let (block, start) = (gpu.blocks.get_mut(&number).expect("the block was fetched"), number * BLOCK);
        let (from, to) = (offset.max(start), (offset + len).min(start + BLOCK));
        let (held, own) = (&mut block.bytes[from - start..to - start], &mut bytes[from - offset..to - offset]);
        let (source, target) = if write { (own, held) } else { (held, own) };
        target.copy_from_slice(source);
        block.is_dirty |= write;
    }
    gpu.has_dirty_blocks |= write;
}
