//! Which device runs each piece of work.
//!
//! Under [`Mode::Auto`] this is a rent-or-buy choice: large work stays on the CPU until the time spent there would have
//! paid for moving. Times are estimated from the work, never clocked, so every run of a program is placed alike.

use std::rc::Rc;

use gpuarr_core::{Backend, DType, Device, Error, Plan, Result};

use crate::engine::Engine;
use crate::ir::array::Array;
use crate::ir::node::Node;
use crate::memory::residence::SMALL_DATA;

/// Starts CUDA. `None` means that the machine has no GPU.
pub type OpenGpu = Box<dyn Fn() -> Result<Option<&'static dyn Backend>>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Auto,
    Only(Device),
}

const START_NS: f32 = 360e6;
const COMPILE_NS: f32 = 80e6;
/// Past work pays for at most this much compiling.
const MOST_CREDIT_NS: f32 = 2e9;
const TRANSFER_NS_PER_BYTE: f32 = 0.1;
/// Less CPU time than this is not worth a launch and the wait for its result.
const ROUND_TRIP_NS: f32 = 13e3;
/// Work is slower by up to this much before it is large enough to keep all threads busy.
const FEW_THREADS_NS: f32 = 20e3;
/// After this many small ops in a row, data of at most [`SMALL_DATA`] bytes leaves the GPU.
const SMALL_STREAK: u8 = 16;

/// An amount of work, as the estimated time that the CPU needs for it.
#[derive(Clone, Copy)]
pub struct Work(f32);

impl Work {
    /// `cost` is per element, in the op table's units.
    pub fn of(elements: usize, dtype: DType, cost: u32) -> Work {
        Work(elements as f32 * (0.02 * dtype.size() as f32 + 0.03 * cost as f32))
    }

    /// Multiply-adds in a matrix product, which runs from registers.
    pub fn of_product(steps: f32, dtype: DType) -> Work {
        Work(steps * 0.003 * dtype.size() as f32)
    }

    pub fn and(self, other: Work) -> Work {
        Work(self.0 + other.0)
    }
}

/// A choice of device, with the history that the result inherits.
#[derive(Clone, Copy)]
pub struct Placed {
    pub device: Device,
    rent: f32,
    small_streak: u8,
}

impl Placed {
    pub fn on(device: Device) -> Placed {
        Placed { device, rent: 0.0, small_streak: 0 }
    }

    pub fn bequeath(&self, result: &Node) {
        result.rent.set(self.rent);
        result.small_streak.set(self.small_streak);
    }
}

enum Gpu {
    Untried,
    Started(&'static dyn Backend),
    /// `Auto` has found that it cannot be used.
    Missing,
}

pub struct Placement {
    open: OpenGpu,
    mode: Mode,
    gpu: Gpu,
    /// CPU time that large work has taken or been spared, less what was spent on starting CUDA and compiling.
    credit: f32,
    compiles_paid: u64,
    memory_limit: usize,
    warning: Option<String>,
    /// Whether this is a forked child that has host copies of what its parent had on the GPU.
    orphaned: bool,
    /// The kinds of work for which `Auto` has found that the GPU has no library.
    lacking: Vec<&'static str>,
}

impl Placement {
    pub fn new(open: OpenGpu, mode: Mode) -> Placement {
        let (gpu, memory_limit) = (Gpu::Untried, usize::MAX);
        let (warning, orphaned, lacking) = (None, false, Vec::new());
        Placement { open, mode, gpu, credit: 0.0, compiles_paid: 0, memory_limit, warning, orphaned, lacking }
    }

    #[inline]
    pub fn started(&self) -> Option<&'static dyn Backend> {
        match self.gpu {
            Gpu::Started(backend) => Some(backend),
            _ => None,
        }
    }

    /// Gives up the GPU in a forked child. Work that was recorded for it runs on the CPU, unless the mode forbids that.
    pub fn lose_gpu(&mut self) {
        if self.started().is_some() {
            self.gpu = Gpu::Missing;
            self.orphaned = self.mode != Mode::Only(Device::Cuda);
        }
    }

    /// Where work that was recorded for a device now runs.
    pub fn actual(&self, recorded: Device) -> Device {
        if self.orphaned { Device::Cpu } else { recorded }
    }
}

impl Engine {
    #[inline]
    pub fn mode(&self) -> Mode {
        self.placement.mode
    }

    /// Applies to work recorded from now on.
    #[inline]
    pub fn set_mode(&mut self, mode: Mode) {
        self.placement.mode = mode;
    }

    /// Where large work goes. Unless the mode is the CPU, this starts CUDA to find out.
    pub fn large_work_device(&mut self) -> Result<Device> {
        match self.mode() {
            Mode::Only(device) => self.backend(device).map(|_| device),
            Mode::Auto => Ok(if self.try_gpu() { Device::Cuda } else { Device::Cpu }),
        }
    }

    /// Where an array is, or will be computed.
    pub fn device_of(&self, array: &Array) -> Device {
        let forced = if let Mode::Only(device) = self.mode() { device } else { Device::Cpu };
        self.placement.actual(array.device().unwrap_or(forced))
    }

    /// Why a GPU that is present went unused. It is given once.
    #[inline]
    pub fn take_warning(&mut self) -> Option<String> {
        self.placement.warning.take()
    }

    /// Caps the memory held on each device.
    pub fn limit_memory(&mut self, bytes: usize) {
        self.placement.memory_limit = bytes;
        self.backends().for_each(|backend| backend.limit(bytes));
        self.reset_budgets();
    }

    pub(crate) fn backends(&self) -> impl Iterator<Item = &'static dyn Backend> + use<> {
        std::iter::once(self.host as &dyn Backend).chain(self.placement.started())
    }

    #[inline]
    pub(crate) fn gpu(&mut self) -> Result<&'static dyn Backend> {
        self.placement.started().map_or_else(|| self.start_gpu(), Ok)
    }

    #[cold]
    fn start_gpu(&mut self) -> Result<&'static dyn Backend> {
        let absent = "no CUDA GPU was found: check the NVIDIA driver and CUDA_VISIBLE_DEVICES, or use the CPU";
        self.open_gpu()?.ok_or_else(|| Error::Unavailable(absent.into()))
    }

    pub(crate) fn open_gpu(&mut self) -> Result<Option<&'static dyn Backend>> {
        if self.placement.started().is_none()
            && let Some(backend) = (self.placement.open)()?
        {
            backend.limit(self.placement.memory_limit);
            self.placement.gpu = Gpu::Started(backend);
            self.placement.credit = (self.placement.credit - START_NS).max(0.0);
            self.reset_budgets();
        }
        Ok(self.placement.started())
    }

    fn try_gpu(&mut self) -> bool {
        if matches!(self.placement.gpu, Gpu::Untried) {
            let opened = self.open_gpu();
            if !matches!(opened, Ok(Some(_))) {
                self.placement.gpu = Gpu::Missing;
                self.placement.warning = opened.err().map(|error| format!("computing on the CPU: {error}"));
            }
        }
        self.placement.started().is_some()
    }

    /// Runs work that needs one of NVIDIA's libraries. `Auto` runs it on the CPU if the GPU turns out to lack that, and
    /// warns of `doing` so.
    pub(crate) fn with_library<T>(
        &mut self,
        doing: &'static str,
        work: impl Fn(&mut Engine) -> Result<T>,
    ) -> Result<T> {
        if self.mode() != Mode::Auto {
            return work(self);
        } else if !self.placement.lacking.contains(&doing) {
            match work(self) {
                Err(Error::Unavailable(why)) if self.placement.started().is_some() => {
                    self.placement.lacking.push(doing);
                    self.placement.warning = Some(format!("{doing} on the CPU: {why}"));
                }
                outcome => return outcome,
            }
        }
        self.set_mode(Mode::Only(Device::Cpu));
        let outcome = work(self);
        self.set_mode(Mode::Auto);
        outcome
    }

    /// Moves a plan that the GPU does not support to the CPU, and warns the first time of `doing` so. Only `Auto` may.
    pub(crate) fn where_supported(&mut self, placed: Placed, plan: &Plan, doing: &'static str) -> Result<Placed> {
        match self.backend(placed.device)?.supports(plan) {
            Err(Error::Unavailable(why)) if self.mode() == Mode::Auto => {
                if !self.placement.lacking.contains(&doing) {
                    self.placement.lacking.push(doing);
                    self.placement.warning = Some(format!("{doing} on the CPU: {why}"));
                }
                Ok(Placed::on(Device::Cpu))
            }
            outcome => outcome.map(|()| placed),
        }
    }

    /// Chooses the device for work on `operands`.
    #[inline]
    pub(crate) fn place<'a>(&mut self, Work(time): Work, operands: impl Nodes<'a>) -> Result<Placed> {
        if let Mode::Only(device) = self.mode() {
            return self.backend(device).map(|_| Placed::on(device));
        } else if matches!(self.placement.gpu, Gpu::Missing) {
            return Ok(Placed::on(Device::Cpu));
        }
        let time = time + (2.0 * time).min(FEW_THREADS_NS);
        if time < ROUND_TRIP_NS {
            Ok(place_small(operands))
        } else if operands.clone().next().is_some() && operands.clone().all(|node| !node.is_on(Device::Cpu)) {
            self.earn(time);
            Ok(Placed::on(Device::Cuda))
        } else {
            Ok(self.place_large(time, operands))
        }
    }

    /// Charges large work as rent to its data on the host, which moves once that has paid for the transfer.
    #[inline(never)]
    fn place_large<'a>(&mut self, time: f32, operands: impl Nodes<'a>) -> Placed {
        let [down, up] = bytes_to_move(operands.clone());
        let on_host = operands.clone().filter(|node| !node.is_on(Device::Cuda));
        let affordable = self.earn(time);
        let count = on_host.clone().count().max(1) as f32;
        on_host.clone().for_each(|node| node.rent.set(node.rent.get() + time / count));
        let rent: f32 = on_host.map(|node| node.rent.get()).sum();
        let is_there = down >= up && operands.clone().any(|node| down > 0 || node.buffer(Device::Cuda).is_some());
        let is_paid = affordable && rent >= up.saturating_sub(down) as f32 * TRANSFER_NS_PER_BYTE;
        if is_there || (is_paid && self.try_gpu()) {
            Placed::on(Device::Cuda)
        } else {
            // An average, or a value that is used twice would double its rent each time.
            Placed { rent: rent / count, ..Placed::on(Device::Cpu) }
        }
    }

    /// Credits large work, and tells whether there is enough to start CUDA and compile a kernel.
    fn earn(&mut self, time: f32) -> bool {
        let placement = &mut self.placement;
        let compiles = placement.started().map_or(0, Backend::compiles);
        let owed = (compiles - std::mem::replace(&mut placement.compiles_paid, compiles)) as f32 * COMPILE_NS;
        placement.credit = ((placement.credit - owed).max(0.0) + time).min(MOST_CREDIT_NS);
        placement.credit >= COMPILE_NS + if placement.started().is_some() { 0.0 } else { START_NS }
    }
}

/// The operands of some work, which can be gone through more than once.
pub trait Nodes<'a>: Iterator<Item = &'a Rc<Node>> + Clone {}

impl<'a, T: Iterator<Item = &'a Rc<Node>> + Clone> Nodes<'a> for T {}

/// The bytes that would have to be transferred for work on the CPU, and for work on the GPU.
#[inline]
fn bytes_to_move<'a>(operands: impl Nodes<'a>) -> [usize; 2] {
    [Device::Cpu, Device::Cuda].map(|to| operands.clone().filter(|node| !node.is_on(to)).map(|node| node.bytes()).sum())
}

/// Small work runs on the host, unless its data is on the GPU and is large or has just been used there.
#[inline(never)]
fn place_small<'a>(operands: impl Nodes<'a>) -> Placed {
    let lengthen = |node: &Rc<Node>| node.small_streak.replace(node.small_streak.get().saturating_add(1));
    let Some(streak) = operands.clone().filter(|node| !node.is_on(Device::Cpu)).map(lengthen).min() else {
        return Placed { small_streak: 1, ..Placed::on(Device::Cpu) };
    };
    let ([down, up], small_streak) = (bytes_to_move(operands), streak.saturating_add(1));
    let stays = down > SMALL_DATA.max(up) || (down > 0 && down >= up && small_streak <= SMALL_STREAK);
    Placed { small_streak, ..Placed::on(if stays { Device::Cuda } else { Device::Cpu }) }
}
