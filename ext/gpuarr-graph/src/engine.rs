//! What all calls share, the handle that each one gets, and the controls. The operations are in [`ops`](crate::ops).

use std::cell::Cell;
use std::time::Duration;

use gpuarr_core::{Backend, Device, HostBackend, Result};

use crate::devices::{Devices, Mode, OpenGpu};
use crate::exec::pinning_nodes::Spare;
use crate::exec::{Caches, Executor, Fusion};
use crate::ir::uses::CallId;
use crate::memory::budget::Collection;
use crate::memory::{Ledger, Memory};
use crate::ops::random::Stream;
use crate::ops::record::Recorder;
use crate::placement::Placement;

#[derive(Clone, Copy, Debug)]
pub struct Stats {
    /// Plans run, on either device.
    pub launches: u64,
    /// Distinct plans prepared, on either device.
    pub compiles: u64,
    /// Graphs that were scheduled, rather than found in the cache.
    pub schedules: u64,
    pub host_bytes: usize,
    pub gpu_bytes: usize,
    /// Bytes of all the buffers ever allocated.
    pub bytes_allocated: u64,
    /// Bytes moved between host and GPU.
    pub bytes_transferred: u64,
}

/// The state of a process. Its threads take turns at the engine's code, as Ruby's do under the GVL, and change turns
/// only inside [`blocking::run`](gpuarr_core::blocking::run).
pub struct Runtime {
    devices: Devices,
    ledger: Ledger,
    caches: Caches,
    pub(crate) placement: Placement,
    pub(crate) recorder: Recorder,
    pub(crate) random: Cell<Stream>,
    fusion: Cell<Fusion>,
    last_call: Cell<CallId>,
}

/// One call into the engine: it records operations, and evaluates what it must.
pub struct Engine {
    pub(crate) exec: Executor,
    pub(crate) runtime: &'static Runtime,
    /// What draws use instead of the process's stream.
    pub(crate) own_stream: Option<Stream>,
}

impl Runtime {
    /// `open_gpu` is not called until work is placed on the GPU.
    pub fn start(host: &'static dyn HostBackend, open_gpu: OpenGpu) -> &'static Runtime {
        let (ledger, caches, placement, recorder, fusion) = Default::default();
        let (devices, random, last_call) = (Devices::new(host, open_gpu), Stream::new(0).into(), CallId::MIN.into());
        Box::leak(Box::new(Runtime { devices, ledger, caches, placement, recorder, random, fusion, last_call }))
    }

    #[inline]
    pub fn engine(&'static self, mode: Mode) -> Engine {
        let call = self.last_call.get().checked_add(1).unwrap_or(CallId::MIN);
        self.last_call.set(call);
        let memory = Memory { devices: &self.devices, ledger: &self.ledger, call, may_evict: false };
        let (fusion, is_host_only) = (self.fusion.get(), self.devices.is_orphaned());
        Engine {
            exec: Executor { memory, caches: &self.caches, mode, fusion, is_host_only },
            runtime: self,
            own_stream: None,
        }
    }
}

impl Engine {
    #[inline]
    pub(crate) fn memory(&self) -> &Memory {
        &self.exec.memory
    }

    /// Whether there is a [warning](Engine::take_warning), or the call [needs a collection](Engine::needs_collection).
    #[inline]
    pub fn needs_attention(&self) -> bool {
        self.runtime.devices.warning.borrow().is_some() || self.needs_collection()
    }

    /// Whether the binding should run a minor collection now, and then call [`collected`](Engine::collected).
    #[inline]
    pub fn needs_collection(&self) -> bool {
        self.runtime.ledger.budgets.needs_collection(&self.runtime.devices)
    }

    /// Why a GPU that is present went unused. It is given once.
    pub fn take_warning(&self) -> Option<String> {
        self.runtime.devices.warning.take()
    }

    #[inline]
    pub fn mode(&self) -> Mode {
        self.exec.mode
    }

    /// Applies to the rest of this call.
    #[inline]
    pub fn set_mode(&mut self, mode: Mode) {
        self.exec.mode = mode;
    }

    #[inline]
    pub fn fusion(&self) -> Fusion {
        self.exec.fusion
    }

    /// Applies to later calls.
    pub fn set_fusion(&mut self, fusion: Fusion) {
        self.runtime.fusion.set(fusion);
    }

    pub fn stats(&self) -> Stats {
        let Runtime { devices, ledger, caches, .. } = self.runtime;
        Stats {
            launches: devices.launches.get(),
            compiles: devices.started().map(Backend::compiles).sum(),
            schedules: caches.schedules.borrow().misses,
            host_bytes: devices.host.bytes_in_use(),
            gpu_bytes: devices.started_gpu().map_or(0, Backend::bytes_in_use),
            bytes_allocated: ledger.budgets.bytes_allocated(),
            bytes_transferred: ledger.bytes_transferred.get(),
        }
    }

    /// Waits for all work that has been launched. Pending values stay pending.
    pub fn synchronize(&mut self) -> Result<()> {
        self.runtime.devices.started().try_for_each(|backend| self.memory().backend(backend.device())?.synchronize())
    }

    /// Where large work goes. Unless the mode is the CPU, this starts CUDA to find out.
    pub fn large_work_device(&mut self) -> Result<Device> {
        match self.mode() {
            Mode::Only(device) => self.memory().backend(device).map(|_| device),
            Mode::Auto if self.runtime.devices.try_gpu(self.memory().call)? => Ok(Device::Cuda),
            Mode::Auto => Ok(Device::Cpu),
        }
    }

    /// The hardware behind a device, for people.
    pub fn device_name(&mut self, device: Device) -> Result<String> {
        Ok(self.memory().backend(device)?.name())
    }

    /// Caps the memory held on each device.
    pub fn limit_memory(&mut self, bytes: usize) {
        self.runtime.devices.limit_memory(bytes);
        self.runtime.ledger.budgets.reset();
    }

    /// Tells the engine that a collection has run and swept. Returns whether too little came back from a minor one, in
    /// which case the binding should run a full one and call this again.
    ///
    /// `overhead` is the part of its time that does not grow with the garbage.
    pub fn collected(&mut self, collection: Collection, overhead: Duration) -> Result<bool> {
        let Runtime { devices, ledger: Ledger { budgets, .. }, .. } = self.runtime;
        let relieved = match budgets.take_request() {
            true => self.exec.evaluate_pinning_nodes(Spare::Nothing),
            _ if collection == Collection::Minor && !self.exec.is_search_due() => Ok(()),
            false => self.exec.evaluate_pinning_nodes(Spare::Carried),
        };
        let relieved = relieved.and_then(|()| self.resolve_survivors());
        let wants_full = budgets.collected(devices, collection, overhead);
        relieved.map(|()| wants_full)
    }

    /// After a full collection: lets go of all that can be let go, and gives pooled memory back to the system.
    pub fn trim(&mut self) -> Result<()> {
        let relieved = self.resolve_survivors().and_then(|()| self.exec.evaluate_pinning_nodes(Spare::Nothing));
        self.runtime.devices.started().try_for_each(|backend| self.memory().backend(backend.device())?.trim())?;
        relieved
    }

    /// For a call that is made again, after a collection, because the GPU was full this many times. Under `Auto`, it
    /// first moves other arrays to the host if it must, and after that the work itself.
    pub fn give_way_on_gpu(&mut self, failures: u32) {
        match failures {
            _ if self.mode() != Mode::Auto => {}
            0 => {}
            1 => self.exec.memory.may_evict = true,
            _ => (self.exec.mode, self.exec.is_host_only) = (Mode::Only(Device::Cpu), true),
        }
    }

    /// Whether [`before_fork`](Engine::before_fork) has anything to copy. If so, a full collection first spares it the
    /// dead arrays.
    pub fn has_gpu_only_arrays(&mut self) -> bool {
        self.mode() != Mode::Only(Device::Cuda) && !self.memory().gpu_only().is_empty()
    }

    /// Gives everything on the GPU a host copy. When the mode is CUDA it does not: the child could not compute anyway.
    pub fn before_fork(&mut self) -> Result<()> {
        if self.mode() != Mode::Only(Device::Cuda) {
            self.memory().before_fork()?;
        }
        self.runtime.random.set(self.runtime.random.get().forked());
        Ok(())
    }

    /// Called in the child, after the CUDA back end has been told.
    pub fn after_fork(&mut self) {
        self.runtime.devices.after_fork(self.mode());
        self.memory().after_fork();
        self.runtime.random.set(self.runtime.random.get().of_child());
    }
}
