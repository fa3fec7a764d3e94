//! A GPU of limited size whose memory is the host's, and whose plans run on the CPU.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gpuarr_core::buffer::{ALIGNMENT, Allocator};
use gpuarr_core::{Backend, Buffer, Device, Error, Launch, Plan, Result, Scalar};

pub struct StandIn {
    capacity: AtomicUsize,
    in_use: AtomicUsize,
}

struct Borrowed;

impl Allocator for Borrowed {
    unsafe fn release(&self, _: usize, _: usize) {}
}

fn layout(len: usize) -> Layout {
    Layout::from_size_align(len.max(1), ALIGNMENT).unwrap()
}

fn on_host(buffer: &Buffer) -> Buffer {
    assert_eq!(buffer.device(), Device::Cuda);
    // SAFETY: the memory is the host's, and callers drop the result before the buffer.
    unsafe { Buffer::new(buffer.address(), buffer.len(), Device::Cpu, &Borrowed) }
}

impl StandIn {
    pub fn holding(bytes: usize) -> &'static StandIn {
        Box::leak(Box::new(StandIn { capacity: bytes.into(), in_use: 0.into() }))
    }
}

impl Allocator for StandIn {
    unsafe fn release(&self, address: usize, len: usize) {
        self.in_use.fetch_sub(len, Relaxed);
        // SAFETY: `allocate` made the block with this layout.
        unsafe { alloc::dealloc(address as *mut u8, layout(len)) }
    }
}

impl Backend for StandIn {
    fn device(&self) -> Device {
        Device::Cuda
    }

    fn name(&self) -> String {
        "stand-in".into()
    }

    fn allocate(&'static self, len: usize) -> Result<Buffer> {
        if self.bytes_in_use() + len > self.capacity() {
            return Err(Error::OutOfMemory { device: Device::Cuda, requested: len, in_use: self.bytes_in_use() });
        }
        self.in_use.fetch_add(len, Relaxed);
        // SAFETY: the layout is not empty, and the buffer owns the new block.
        Ok(unsafe { Buffer::new(alloc::alloc(layout(len)) as usize, len, Device::Cuda, self) })
    }

    fn upload(&'static self, bytes: &[u8], to: &Buffer, offset: usize) -> Result<()> {
        gpuarr_cpu::backend().upload(bytes, &on_host(to), offset)
    }

    fn download(&'static self, from: &Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        gpuarr_cpu::backend().download(&on_host(from), offset, bytes)
    }

    fn prepare(&'static self, plan: &Plan) -> Result<Box<dyn Launch>> {
        let prepared = gpuarr_cpu::backend().prepare(plan)?;
        Ok(Box::new(move |buffers: &[&Buffer], scalars: &[Scalar]| {
            let buffers: Vec<Buffer> = buffers.iter().copied().map(on_host).collect();
            prepared.launch(&buffers.iter().collect::<Vec<_>>(), scalars)
        }))
    }

    fn synchronize(&'static self) -> Result<()> {
        Ok(())
    }

    fn longest_row(&self) -> usize {
        gpuarr_cpu::backend().longest_row()
    }

    fn bytes_in_use(&self) -> usize {
        self.in_use.load(Relaxed)
    }

    fn capacity(&self) -> usize {
        self.capacity.load(Relaxed)
    }

    fn limit(&self, bytes: usize) {
        self.capacity.fetch_min(bytes, Relaxed);
    }

    fn trim(&'static self) -> Result<()> {
        Ok(())
    }

    fn compiles(&self) -> u64 {
        0
    }
}
