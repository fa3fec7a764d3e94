//! The engine's state and controls. Its operations are in the modules named for them.

use std::rc::{Rc, Weak};

use gpuarr_core::layout::{checked_size, size_of_shape};
use gpuarr_core::{Backend, Buffer, DType, Device, HostBackend, Plan, Result, blocking};
use smallvec::SmallVec;

use crate::ir::array::Array;
use crate::ir::lists::Watchlist;
use crate::ir::node::Node;
use crate::memory::budget::Budgets;
use crate::ops::churn::Churn;
use crate::ops::random::Stream;
use crate::ops::record::MOST_WAITING;
use crate::placement::{Mode, OpenGpu, Placed, Placement, Work};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fusion {
    /// Work is deferred and fused, except on small host arrays.
    On,
    /// Every op runs alone and at once, and every view is staged: the reference for the fast paths.
    Off,
    /// Even the smallest work is deferred.
    Always,
}

#[derive(Clone, Copy, Debug)]
pub struct Stats {
    /// Plans run, on either device.
    pub launches: u64,
    /// Distinct plans prepared, on either device.
    pub compiles: u64,
    pub host_bytes: usize,
    pub gpu_bytes: usize,
    /// Bytes of all the buffers ever allocated.
    pub bytes_allocated: u64,
    /// Bytes moved between host and GPU.
    pub bytes_transferred: u64,
}

/// Records and evaluates array operations. One thread at a time may be inside it.
pub struct Engine {
    pub(crate) host: &'static dyn HostBackend,
    pub(crate) placement: Placement,
    pub(crate) budgets: Budgets,
    pub(crate) churn: Churn,
    pub(crate) random: Stream,
    pub fusion: Fusion,
    /// The summed cost of every node recorded so far, which also orders them.
    pub(crate) clock: u64,
    /// The stored nodes that have had pending readers.
    pub(crate) inputs: Watchlist,
    /// The newest reductions and gathers, oldest first.
    pub(crate) waiting: [Weak<Node>; MOST_WAITING],
    pub(crate) on_gpu: Watchlist,
    pub(crate) launches: u64,
    pub(crate) bytes_allocated: u64,
    pub(crate) bytes_transferred: u64,
}

impl Engine {
    /// `open_gpu` is not called until work is placed on the GPU.
    pub fn new(host: &'static dyn HostBackend, open_gpu: OpenGpu, mode: Mode, fusion: Fusion) -> Engine {
        Engine {
            host,
            placement: Placement::new(open_gpu, mode),
            budgets: Budgets::default(),
            churn: Churn::default(),
            random: Stream::new(0),
            fusion,
            clock: 0,
            inputs: Watchlist::default(),
            waiting: Default::default(),
            on_gpu: Watchlist::default(),
            launches: 0,
            bytes_allocated: 0,
            bytes_transferred: 0,
        }
    }

    pub fn stats(&self) -> Stats {
        let gpu = self.placement.started();
        Stats {
            launches: self.launches,
            compiles: self.host.compiles() + gpu.map_or(0, Backend::compiles),
            host_bytes: self.host.bytes_in_use(),
            gpu_bytes: gpu.map_or(0, Backend::bytes_in_use),
            bytes_allocated: self.bytes_allocated,
            bytes_transferred: self.bytes_transferred,
        }
    }

    /// Waits for all work that has been launched. Pending values stay pending.
    pub fn synchronize(&mut self) -> Result<()> {
        self.placement.started().map_or(Ok(()), Backend::synchronize)
    }

    /// Computes and stores the values of the array's cell now.
    pub fn evaluate(&mut self, array: &Array) -> Result<()> {
        if array.size() == 0 { Ok(()) } else { self.evaluate_node(&array.cell.node()?) }
    }

    /// Empties the array's cell, as if it had never been filled. Results that were computed from it keep their values.
    pub fn free(&mut self, array: &Array) {
        array.cell.bind(None);
    }

    /// The hardware behind a device, for people.
    pub fn device_name(&mut self, device: Device) -> Result<String> {
        Ok(self.backend(device)?.name())
    }

    #[inline]
    pub(crate) fn backend(&mut self, device: Device) -> Result<&'static dyn Backend> {
        match device {
            Device::Cpu => Ok(self.host),
            Device::Cuda => self.gpu(),
        }
    }

    #[inline]
    pub(crate) fn allocate(&mut self, device: Device, len: usize) -> Result<Buffer> {
        let buffer = self.backend(device)?.allocate(len)?;
        self.bytes_allocated += len as u64;
        self.budgets.largest = self.budgets.largest.max(len);
        Ok(buffer)
    }

    /// An array that owns a buffer of exactly its size, which work that was `placed` has filled or will fill.
    pub(crate) fn placed_array(&mut self, placed: Placed, dtype: DType, shape: &[usize], buffer: Buffer) -> Array {
        let node = Node::holding(dtype, size_of_shape(shape), buffer);
        placed.bequeath(&node);
        self.watch_residence(&node);
        Array::of(node, shape)
    }

    /// Places and runs a plan whose slots are `sources`, then the result.
    pub(crate) fn produce(
        &mut self,
        plan: Plan,
        sources: &[Rc<Node>],
        work: Work,
        dtype: DType,
        shape: &[usize],
    ) -> Result<Array> {
        let (placed, size) = (self.place(work, sources.iter())?, checked_size(shape)?);
        sources.iter().try_for_each(|source| self.evaluate_near(source, placed.device))?;
        let fresh = [self.allocate(placed.device, size * dtype.size())?];
        self.launch(placed.device, &[plan], sources.iter(), &fresh, false)?;
        let [buffer] = fresh;
        Ok(self.placed_array(placed, dtype, shape, buffer))
    }

    /// Runs plans whose slots are the buffers of `nodes`, then `fresh`. Plans that change a node must not stop halfway.
    pub(crate) fn launch<'a>(
        &mut self,
        device: Device,
        plans: &[Plan],
        nodes: impl Iterator<Item = &'a Rc<Node>> + Clone,
        fresh: &[Buffer],
        in_place: bool,
    ) -> Result<()> {
        let outcome = self.run_plans(device, plans, nodes.clone(), fresh, in_place);
        if device == Device::Cpu {
            return outcome;
        }
        // Even a launch that failed may have made copies, which foreign writes would leave stale.
        let is_written = in_place && outcome.is_ok();
        nodes.filter(|node| node.is_pinned()).fold(outcome, |outcome, node| outcome.and(self.recall(node, is_written)))
    }

    #[inline(always)]
    fn run_plans<'a>(
        &mut self,
        device: Device,
        plans: &[Plan],
        nodes: impl Iterator<Item = &'a Rc<Node>> + Clone,
        fresh: &[Buffer],
        in_place: bool,
    ) -> Result<()> {
        let backend = self.backend(device)?;
        nodes.clone().try_for_each(|node| self.make_resident(node, device))?;
        self.launches += plans.len() as u64;
        if in_place && device == Device::Cpu && self.write_apart(plans, nodes.clone(), fresh)? {
            return Ok(());
        }
        let held: SmallVec<[_; 8]> = nodes.map(|node| node.buffer(device).expect("made resident above")).collect();
        let buffers: SmallVec<[&Buffer; 12]> = held.iter().map(|buffer| &**buffer).chain(fresh).collect();
        plans.iter().try_for_each(|plan| plan.check(&buffers))?;
        let run = || plans.iter().try_for_each(|plan| backend.run(plan, &buffers));
        if in_place { blocking::shielded(run) } else { run() }
    }
}
