//! The bytes of a stored value: on the host, on the GPU, or both.

use gpuarr_core::{Buffer, Device};
use rustc_hash::FxHashMap;

/// At least one copy is present. When both are, they are equal and no block is dirty.
pub struct Stored {
    pub host: Option<Buffer>,
    pub gpu: Option<Box<OnGpu>>,
    /// Whether the node is in the list of those that pending work reads,
    pub is_listed_as_input: bool,
    /// and in the list of those that may be on the GPU.
    pub is_listed_on_gpu: bool,
}

pub struct OnGpu {
    pub buffer: Buffer,
    /// Host copies of the parts in which single elements were read or written, by their numbers.
    pub blocks: FxHashMap<usize, Block>,
    pub has_dirty_blocks: bool,
    /// How many launches had been made when one last used it.
    pub last_use: u64,
}

pub struct Block {
    pub bytes: Vec<u8>,
    pub is_dirty: bool,
}

impl OnGpu {
    pub fn forget_blocks(&mut self) {
        if !self.blocks.is_empty() {
            (self.blocks, self.has_dirty_blocks) = (FxHashMap::default(), false);
        }
    }
}

impl Stored {
    #[inline]
    pub fn new(buffer: Buffer) -> Stored {
        let mut stored = Stored { host: None, gpu: None, is_listed_as_input: false, is_listed_on_gpu: false };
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
                self.gpu =
                    Some(Box::new(OnGpu { buffer, blocks: Default::default(), has_dirty_blocks: false, last_use: 0 }));
            }
        }
    }

    pub fn take(&mut self, device: Device) -> Option<Buffer> {
        match device {
            Device::Cpu => self.host.take(),
            Device::Cuda => self.gpu.take().map(|gpu| gpu.buffer),
        }
    }

    pub fn keep_only(&mut self, device: Device) {
        assert!(self.buffer(device).is_some(), "the node is resident");
        self.take(if device == Device::Cpu { Device::Cuda } else { Device::Cpu });
        self.gpu.iter_mut().for_each(|gpu| gpu.forget_blocks());
    }

    pub fn on_gpu(&mut self) -> &mut OnGpu {
        self.gpu.as_mut().expect("what is not on the host is on the GPU")
    }
}
