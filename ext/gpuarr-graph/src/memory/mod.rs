//! Where stored values are: allocating, moving between the devices, and the budget that calls Ruby's collector.

mod blocks;
pub mod budget;
mod eviction;
mod fork;
pub mod lease;
pub mod pin;
pub mod residence;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use gpuarr_core::{Backend, Buffer, Device, Error, Result};

use crate::devices::Devices;
use crate::ir::lists::Watchlist;
use crate::ir::node::Node;
use crate::ir::uses::CallId;
use budget::Budgets;

/// What all calls know of memory.
#[derive(Default)]
pub struct Ledger {
    pub budgets: Budgets,
    /// The stored nodes that have had pending readers.
    pub inputs: RefCell<Watchlist>,
    on_gpu: RefCell<Watchlist>,
    /// Between the host and the GPU.
    pub bytes_transferred: Cell<u64>,
}

/// One call's access to the devices and their memory.
pub struct Memory {
    pub devices: &'static Devices,
    pub ledger: &'static Ledger,
    pub call: CallId,
    /// Whether arrays that were not used lately may leave a GPU that is full.
    pub may_evict: bool,
}

impl Memory {
    /// A device to give work to. For the GPU, that takes its turn until the call ends.
    #[inline]
    pub fn backend(&self, device: Device) -> Result<&'static dyn Backend> {
        let absent = "no CUDA GPU was found: check the NVIDIA driver and CUDA_VISIBLE_DEVICES, or use the CPU";
        match device {
            Device::Cpu => Ok(self.devices.host),
            Device::Cuda => self.devices.take_gpu(self.call)?.ok_or_else(|| Error::Unavailable(absent.into())),
        }
    }

    #[inline]
    pub fn allocate(&self, device: Device, len: usize) -> Result<Buffer> {
        let backend = self.backend(device)?;
        let buffer = self.with_room(|| backend.allocate(len))?;
        self.ledger.budgets.count(len);
        Ok(buffer)
    }

    /// Gives a pending node its result.
    #[inline]
    pub fn settle(&self, node: &Rc<Node>, buffer: Buffer) {
        // Work that was recorded for a GPU has run on the host if that is full or lost.
        if !node.whereabouts.is_on(buffer.device()) {
            node.whereabouts.move_to(buffer.device());
        }
        node.store(buffer);
        self.watch_input(node);
        self.watch_residence(node);
    }

    /// Remembers a node if it is stored and pending work reads it.
    #[inline]
    pub fn watch_input(&self, node: &Rc<Node>) {
        if node.stored().is_some_and(|stored| !stored.is_listed_as_input) && !node.readers.borrow().is_empty() {
            node.stored_mut().is_listed_as_input = true;
            self.ledger.inputs.borrow_mut().push(node, |_| true);
        }
    }

    pub fn count_transfer(&self, bytes: usize) {
        self.ledger.bytes_transferred.set(self.ledger.bytes_transferred.get() + bytes as u64);
    }
}

impl Drop for Memory {
    #[inline]
    fn drop(&mut self) {
        self.devices.leave_gpu(self.call);
    }
}
