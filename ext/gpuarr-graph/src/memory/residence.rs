//! Where a stored value's bytes are: on the host, on the GPU, or both.

use std::cell::Cell;
use std::rc::Rc;

use gpuarr_core::{Buffer, Device, Result};
use rustc_hash::FxHashMap;

use crate::engine::Engine;
use crate::ir::node::Node;
use crate::placement::Mode;

/// Single elements of a GPU array are read and written in host copies of blocks this large. Fetching one takes about
/// as long as fetching one byte.
const BLOCK: usize = 16 << 10;
/// Once one block in this many has been fetched, moving the whole array would have been as quick.
const BLOCKS_PER_MISS: usize = 32;
/// Up to this size, data is simply kept on the host once it has been read.
pub const SMALL_DATA: usize = 4 * BLOCK;

/// At least one copy is present. When both are, they are equal and no block is dirty.
pub struct Stored {
    host: Option<Buffer>,
    gpu: Option<Box<OnGpu>>,
}

struct OnGpu {
    buffer: Buffer,
    blocks: FxHashMap<usize, Block>,
    has_dirty_blocks: bool,
    /// Whether work on the host has needed a copy since the GPU last used this one.
    was_fetched: Cell<bool>,
}

struct Block {
    bytes: Vec<u8>,
    is_dirty: bool,
}

impl OnGpu {
    fn forget_blocks(&mut self) {
        if !self.blocks.is_empty() {
            (self.blocks, self.has_dirty_blocks) = (FxHashMap::default(), false);
        }
    }
}

impl Stored {
    #[inline]
    pub fn new(buffer: Buffer) -> Stored {
        let mut stored = Stored { host: None, gpu: None };
        stored.put(buffer);
        stored
    }

    #[inline]
    pub fn buffer(&self, device: Device) -> Option<&Buffer> {
        match device {
            Device::Cpu => self.host.as_ref(),
            Device::Cuda => self.gpu.as_ref().map(|gpu| &gpu.buffer),
        }
    }

    #[inline]
    pub fn put(&mut self, buffer: Buffer) {
        match buffer.device() {
            Device::Cpu => self.host = Some(buffer),
            Device::Cuda => {
                let (blocks, was_fetched) = (FxHashMap::default(), Cell::new(false));
                self.gpu = Some(Box::new(OnGpu { buffer, blocks, has_dirty_blocks: false, was_fetched }));
            }
        }
    }

    pub fn take(&mut self, device: Device) -> Option<Buffer> {
        match device {
            Device::Cpu => self.host.take(),
            Device::Cuda => self.gpu.take().map(|gpu| gpu.buffer),
        }
    }

    fn on_gpu(&mut self) -> &mut OnGpu {
        self.gpu.as_mut().expect("what is not on the host is on the GPU")
    }
}

impl Node {
    /// Forgets all that a write to the buffer on `device` has made stale.
    pub fn keep_only(&self, device: Device) {
        let device = if self.is_pinned() { Device::Cpu } else { device };
        let mut stored = self.stored_mut();
        assert!(stored.buffer(device).is_some(), "the node is resident");
        stored.take(if device == Device::Cpu { Device::Cuda } else { Device::Cpu });
        stored.gpu.iter_mut().for_each(|gpu| gpu.forget_blocks());
        self.checks.take();
    }

    /// Where a small write goes if the node is large and has a buffer on the GPU. Dropping a copy that the host has
    /// just needed would make a loop of small reads and writes fetch all of it in every turn.
    pub fn home(&self) -> Option<Device> {
        let was_fetched = self.stored().filter(|_| self.bytes() > SMALL_DATA)?.gpu.as_ref()?.was_fetched.get();
        Some(if was_fetched && self.is_on(Device::Cpu) { Device::Cpu } else { Device::Cuda })
    }
}

/// Whether a node belongs in the engine's list of those on the GPU, which it is then taken to be in.
fn stays_listed(node: &Node) -> bool {
    node.is_listed_on_gpu.set(node.is_on(Device::Cuda));
    node.is_listed_on_gpu.get()
}

impl Engine {
    /// Gives a stored node an up-to-date buffer on a device.
    #[inline]
    pub(crate) fn make_resident(&mut self, node: &Rc<Node>, device: Device) -> Result<()> {
        let stored = node.stored().expect("the node was evaluated first");
        let is_dirty = stored.gpu.as_ref().is_some_and(|gpu| {
            gpu.was_fetched.set(device == Device::Cpu && (gpu.was_fetched.get() || stored.host.is_none()));
            gpu.has_dirty_blocks
        });
        let is_present = stored.buffer(device).is_some() && (device == Device::Cpu || !node.is_pinned());
        drop(stored);
        if is_dirty {
            self.flush_blocks(node)?;
        }
        if is_present { Ok(()) } else { self.transfer(node, device) }
    }

    fn transfer(&mut self, node: &Rc<Node>, device: Device) -> Result<()> {
        let (gpu, len) = (self.gpu()?, node.bytes());
        let to = self.allocate(device, len)?;
        match (node.buffer(Device::Cpu), node.buffer(Device::Cuda)) {
            (Some(from), _) => from.with_bytes(0, len, |bytes| gpu.upload(bytes, &to, 0))?,
            (_, Some(from)) => to.with_bytes_mut(0, len, |bytes| gpu.download(&from, 0, bytes))?,
            _ => unreachable!("a stored node has a buffer"),
        }
        self.bytes_transferred += len as u64;
        node.stored_mut().put(to);
        if device == Device::Cuda {
            self.watch_residence(node);
        }
        Ok(())
    }

    /// Remembers a node that is on the GPU, for [`before_fork`](Engine::before_fork).
    #[inline]
    pub(crate) fn watch_residence(&mut self, node: &Rc<Node>) {
        if !node.is_listed_on_gpu.get() && stays_listed(node) {
            self.on_gpu.push(node, stays_listed);
        }
    }

    fn flush_blocks(&mut self, node: &Node) -> Result<()> {
        let backend = self.gpu()?;
        if let Some(OnGpu { buffer, blocks, .. }) = node.stored().expect("the node is stored").gpu.as_deref() {
            for (number, block) in blocks.iter().filter(|(_, block)| block.is_dirty) {
                backend.upload(&block.bytes, buffer, number * BLOCK)?;
                self.bytes_transferred += block.bytes.len() as u64;
            }
        }
        node.stored_mut().on_gpu().forget_blocks();
        Ok(())
    }

    /// Copies one element out of a stored node, or into one that nothing else holds, wherever it is.
    pub(crate) fn exchange_element(
        &mut self,
        node: &Rc<Node>,
        offset: usize,
        bytes: &mut [u8],
        write: bool,
    ) -> Result<()> {
        if node.bytes() <= SMALL_DATA {
            self.make_resident(node, Device::Cpu)?;
        }
        if write {
            node.checks.take();
            if node.is_on(Device::Cpu) {
                node.keep_only(node.home().filter(|_| self.mode() != Mode::Only(Device::Cpu)).unwrap_or(Device::Cpu));
            }
        }
        // A field of a record may straddle two blocks.
        let numbers = offset / BLOCK..=(offset + bytes.len() - 1) / BLOCK;
        numbers.clone().try_for_each(|number| self.fetch_block(node, number))?;
        let (mut stored, len) = (node.stored_mut(), bytes.len());
        if let Some(host) = &stored.host {
            match write {
                true => host.with_bytes_mut(offset, len, |held| held.copy_from_slice(bytes)),
                false => host.with_bytes(offset, len, |held| bytes.copy_from_slice(held)),
            }
            return Ok(());
        }
        let gpu = stored.on_gpu();
        for number in numbers {
            let (block, start) = (gpu.blocks.get_mut(&number).expect("fetched above"), number * BLOCK);
            let (from, to) = (offset.max(start), (offset + len).min(start + BLOCK));
            let (held, own) = (&mut block.bytes[from - start..to - start], &mut bytes[from - offset..to - offset]);
            let (source, target) = if write { (own, held) } else { (held, own) };
            target.copy_from_slice(source);
            block.is_dirty |= write;
        }
        gpu.has_dirty_blocks |= write;
        Ok(())
    }

    /// Makes a block available on the host, by itself or by moving the whole node there.
    fn fetch_block(&mut self, node: &Rc<Node>, number: usize) -> Result<()> {
        let stored = node.stored().expect("the node is stored");
        let (None, Some(gpu)) = (&stored.host, &stored.gpu) else { return Ok(()) };
        if gpu.blocks.contains_key(&number) {
            return Ok(());
        } else if gpu.blocks.len() > 4 + node.bytes() / BLOCK / BLOCKS_PER_MISS {
            drop(stored);
            self.make_resident(node, Device::Cpu)?;
            node.stored_mut().take(Device::Cuda);
            return Ok(());
        }
        let mut bytes = vec![0; BLOCK.min(node.bytes() - number * BLOCK)];
        self.gpu()?.download(&gpu.buffer, number * BLOCK, &mut bytes)?;
        self.bytes_transferred += bytes.len() as u64;
        drop(stored);
        node.stored_mut().on_gpu().blocks.insert(number, Block { bytes, is_dirty: false });
        Ok(())
    }

    /// Whether [`before_fork`](Engine::before_fork) has anything to copy. If so, a full collection first spares it the
    /// dead arrays.
    pub fn has_gpu_only_arrays(&mut self) -> bool {
        !self.gpu_only().is_empty()
    }

    fn gpu_only(&mut self) -> Vec<Rc<Node>> {
        let on_gpu = self.on_gpu.survivors(stays_listed);
        let is_needed = self.placement.started().is_some() && self.mode() != Mode::Only(Device::Cuda);
        on_gpu.into_iter().filter(|node| is_needed && !node.is_on(Device::Cpu)).collect()
    }

    /// CUDA does not survive `fork`, so this gives everything on the GPU a host copy, kept until it is written.
    /// When the mode is CUDA it does not: the child could not compute anyway.
    pub fn before_fork(&mut self) -> Result<()> {
        self.random.count_fork();
        self.gpu_only().iter().try_for_each(|node| {
            self.make_resident(node, Device::Cpu)?;
            node.stored_mut().on_gpu().was_fetched.set(false);
            Ok(())
        })
    }

    /// Called in the child, after the CUDA back end has been told.
    pub fn after_fork(&mut self) {
        self.host.after_fork();
        self.random = self.random.of_child();
        self.placement.lose_gpu();
        for node in self.on_gpu.survivors(stays_listed) {
            if node.is_on(Device::Cpu) {
                node.stored_mut().take(Device::Cuda);
            }
        }
    }
}
