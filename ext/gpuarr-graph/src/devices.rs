//! The host and the GPU: starting CUDA, and whose turn it is there.

use std::cell::{Cell, RefCell};

use gpuarr_core::{Backend, Device, Error, HostBackend, Result};

use crate::ir::uses::CallId;

/// Starts CUDA. `None` means that the machine has no GPU.
pub type OpenGpu = Box<dyn Fn() -> Result<Option<&'static dyn Backend>>>;

/// Which device a call's work may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Auto,
    Only(Device),
}

#[derive(Clone, Copy)]
enum Gpu {
    Untried,
    Started(&'static dyn Backend),
    /// `Auto` has found that it cannot be used.
    Missing,
}

pub struct Devices {
    pub host: &'static dyn HostBackend,
    open: OpenGpu,
    gpu: Cell<Gpu>,
    /// The one call that may give the GPU work.
    gpu_user: Cell<Option<CallId>>,
    memory_limit: Cell<usize>,
    /// Whether this is a forked child that has host copies of what its parent had on the GPU.
    is_orphaned: Cell<bool>,
    /// Plans run, on either device.
    pub launches: Cell<u64>,
    /// Why a GPU that is present went unused, until that has been told.
    pub warning: RefCell<Option<String>>,
}

impl Devices {
    pub fn new(host: &'static dyn HostBackend, open: OpenGpu) -> Devices {
        let (gpu_user, is_orphaned, launches, warning) = Default::default();
        let (gpu, memory_limit) = (Gpu::Untried.into(), usize::MAX.into());
        Devices { host, open, gpu, gpu_user, memory_limit, is_orphaned, launches, warning }
    }

    /// The GPU, to be asked about. Work needs [`take_gpu`](Devices::take_gpu).
    #[inline]
    pub fn started_gpu(&self) -> Option<&'static dyn Backend> {
        if let Gpu::Started(backend) = self.gpu.get() { Some(backend) } else { None }
    }

    pub fn started(&self) -> impl Iterator<Item = &'static dyn Backend> + use<> {
        std::iter::once(self.host as &dyn Backend).chain(self.started_gpu())
    }

    #[inline]
    pub fn lacks_gpu(&self) -> bool {
        matches!(self.gpu.get(), Gpu::Missing)
    }

    #[inline]
    pub fn is_orphaned(&self) -> bool {
        self.is_orphaned.get()
    }

    #[inline]
    pub fn count_launches(&self, count: usize) {
        self.launches.set(self.launches.get() + count as u64);
    }

    /// The GPU, if there is one. It is the call's alone until [`leave_gpu`](Devices::leave_gpu).
    #[inline]
    pub fn take_gpu(&self, call: CallId) -> Result<Option<&'static dyn Backend>> {
        if self.gpu_user.get().is_some_and(|user| user != call) {
            return Err(Error::Busy);
        }
        self.gpu_user.set(Some(call));
        self.started_gpu().map_or_else(|| self.start_gpu(), |gpu| Ok(Some(gpu)))
    }

    #[inline]
    pub fn leave_gpu(&self, call: CallId) {
        if self.gpu_user.get() == Some(call) {
            self.gpu_user.set(None);
        }
    }

    #[cold]
    fn start_gpu(&self) -> Result<Option<&'static dyn Backend>> {
        let Some(backend) = (self.open)()? else { return Ok(None) };
        backend.limit(self.memory_limit.get());
        self.gpu.set(Gpu::Started(backend));
        Ok(Some(backend))
    }

    /// Whether the GPU can be used. The first call starts it, and leaves a warning if one is there but fails.
    pub fn try_gpu(&self, call: CallId) -> Result<bool> {
        if matches!(self.gpu.get(), Gpu::Untried) {
            match self.take_gpu(call) {
                Ok(Some(_)) => {}
                Err(error @ (Error::Busy | Error::Interrupted)) => return Err(error),
                failure => {
                    self.gpu.set(Gpu::Missing);
                    self.warning.replace(failure.err().map(|error| format!("computing on the CPU: {error}")));
                }
            }
        }
        Ok(self.started_gpu().is_some())
    }

    /// Caps the memory held on each device.
    pub fn limit_memory(&self, bytes: usize) {
        self.memory_limit.set(bytes);
        self.started().for_each(|backend| backend.limit(bytes));
    }

    /// Gives up the GPU in a forked child. Work that was recorded for it runs on the CPU, unless the mode forbids that.
    pub fn after_fork(&self, mode: Mode) {
        self.host.after_fork();
        if self.started_gpu().is_some() {
            self.gpu.set(Gpu::Missing);
            self.is_orphaned.set(mode != Mode::Only(Device::Cuda));
        }
    }
}
