//! Which device runs each piece of work.
//!
//! Under [`Mode::Auto`], large work stays on the CPU until the time spent there would have paid for moving. The choice
//! goes by the work that was recorded, never by a clock or by what has run, so every run of a program is placed alike.

use std::cell::{Cell, RefCell};

use gpuarr_core::{DType, Device, Error, Plan, Result};

use crate::devices::Mode;
use crate::ir::node::Node;
use crate::ir::uses::Hold;
use crate::memory::Memory;
use crate::memory::residence::SMALL_DATA;
use crate::schedule::cost::Time;

/// Past work pays for at most this much compiling.
const MOST_CREDIT: f32 = 2e9;
/// A kernel has about this many ops.
const OPS_PER_COMPILE: f32 = 4.0;
/// Work is slower by up to this many nanoseconds before it is large enough to keep all threads busy.
const FEW_THREADS: f32 = 20e3;
/// After this many small ops in a row, data of at most [`SMALL_DATA`] bytes leaves the GPU.
const SMALL_STREAK: u8 = 16;
/// A GPU whose doubles are this many times slower than its singles does their arithmetic no faster than a CPU.
const SLOWEST_DOUBLES: f32 = 64.0;

/// An amount of work, as the estimated time that the CPU needs for it.
#[derive(Clone, Copy)]
pub struct Work {
    time: Time,
    /// The part of it that is arithmetic in double precision.
    in_doubles: Time,
    /// A hash of what kind of work it is.
    kind: u16,
}

impl Work {
    /// `cost` is per element, in the op table's units.
    #[inline]
    pub fn of(elements: usize, dtype: DType, cost: u32) -> Work {
        Work::new(Time::moving(elements.saturating_mul(dtype.size())), Time::computing(elements, cost), dtype, cost)
    }

    /// Multiply-adds in a matrix product.
    pub fn of_product(steps: f32, dtype: DType) -> Work {
        Work::new(Time::default(), Time::multiplying(steps, dtype), dtype, 0)
    }

    #[inline]
    fn new(moving: Time, arithmetic: Time, dtype: DType, cost: u32) -> Work {
        let in_doubles = if dtype.real() == DType::DFloat { arithmetic } else { Time::default() };
        Work { time: moving + arithmetic, in_doubles, kind: (cost as u16) << 4 | dtype as u16 }
    }

    pub fn and(self, other: Work) -> Work {
        Work { time: self.time + other.time, in_doubles: self.in_doubles + other.in_doubles, ..self }
    }

    /// Tells it from other work of the same cost.
    #[inline]
    pub fn named(self, name: u16) -> Work {
        Work { kind: self.kind ^ name.wrapping_mul(0x9E37), ..self }
    }

    /// The share of the time that a GPU would save, if its singles are `ratio` times as fast as its doubles.
    fn share_saved(self, ratio: u32) -> f32 {
        1.0 - self.in_doubles.0 / self.time.0 * (ratio as f32 / SLOWEST_DOUBLES).min(1.0)
    }
}

/// A choice of device, with the history that the result inherits.
#[derive(Clone, Copy)]
pub struct Placed {
    pub device: Device,
    cpu_time_spent: f32,
    small_streak: u8,
    origin: u16,
}

impl Placed {
    #[inline]
    pub fn on(device: Device) -> Placed {
        Placed { device, cpu_time_spent: 0.0, small_streak: 0, origin: 0 }
    }

    #[inline]
    pub fn bequeath(&self, result: &Node) {
        result.whereabouts.cpu_time_spent.set(self.cpu_time_spent);
        result.whereabouts.small_streak.set(self.small_streak);
        result.whereabouts.origin.set(self.origin);
    }
}

/// The operands of some work, which can be gone through more than once.
pub trait Nodes<'a>: Iterator<Item = &'a Hold> + Clone {}

impl<'a, T: Iterator<Item = &'a Hold> + Clone> Nodes<'a> for T {}

pub struct Placement {
    /// CPU time that large work has taken or been spared, less what was spent on starting CUDA and compiling.
    credit: Cell<f32>,
    has_paid_start: Cell<bool>,
    /// A bit for each hash of an op and the ops under it that has been placed on the GPU.
    compiled: [Cell<u64>; 1 << 10],
    /// The kinds of work for which the GPU has been found to lack a library.
    lacking: RefCell<Vec<&'static str>>,
}

impl Default for Placement {
    fn default() -> Placement {
        let (credit, has_paid_start, lacking) = Default::default();
        Placement { credit, has_paid_start, compiled: [const { Cell::new(0) }; 1 << 10], lacking }
    }
}

impl Placement {
    /// Chooses the device for work on `operands`.
    #[inline]
    pub fn place<'a>(&self, memory: &Memory, mode: Mode, work: Work, operands: impl Nodes<'a>) -> Result<Placed> {
        match mode {
            Mode::Only(Device::Cuda) if memory.devices.started_gpu().is_none() => {
                memory.backend(Device::Cuda).map(|_| Placed::on(Device::Cuda))
            }
            Mode::Only(device) => Ok(Placed::on(device)),
            Mode::Auto if memory.devices.lacks_gpu() => Ok(Placed::on(Device::Cpu)),
            Mode::Auto => self.choose(memory, work, operands),
        }
    }

    #[inline(never)]
    fn choose<'a>(&self, memory: &Memory, work: Work, operands: impl Nodes<'a>) -> Result<Placed> {
        let time = work.time.0 + (2.0 * work.time.0).min(FEW_THREADS);
        let is_on_gpu_alone = |node: &Hold| node.whereabouts.is_away_from(Device::Cpu);
        let placed = if time < Time::ROUND_TRIP.0 {
            place_small(operands.clone())
        } else if operands.clone().next().is_some() && operands.clone().all(is_on_gpu_alone) {
            self.earn(memory, time);
            Placed::on(Device::Cuda)
        } else {
            let ratio = memory.devices.started_gpu().map_or(0, |gpu| gpu.single_to_double_ratio());
            self.place_large(memory, time * work.share_saved(ratio), operands.clone())?
        };
        if placed.device == Device::Cuda {
            self.pay_for_compile(
                operands.fold(work.kind, |hash, it| hash.rotate_left(5) ^ it.whereabouts.origin.get()),
            );
        }
        Ok(Placed { origin: work.kind, ..placed })
    }

    /// Charges the time that a GPU would have `saved` to the work's data on the host, which moves once that has paid
    /// for the transfer.
    fn place_large<'a>(&self, memory: &Memory, saved: f32, operands: impl Nodes<'a>) -> Result<Placed> {
        let ([down, up], is_affordable) = (bytes_to_move(operands.clone()), self.earn(memory, saved));
        let on_host = operands.clone().map(|node| &node.whereabouts).filter(|node| node.is_away_from(Device::Cuda));
        let count = on_host.clone().count().max(1) as f32;
        on_host.clone().for_each(|node| node.cpu_time_spent.set(node.cpu_time_spent.get() + saved / count));
        let spent: f32 = on_host.map(|node| node.cpu_time_spent.get()).sum();
        let is_there = down >= up && operands.clone().any(|node| node.whereabouts.is_on(Device::Cuda));
        let is_paid = is_affordable && spent >= Time::transferring(up.saturating_sub(down)).0;
        if is_there || (is_paid && memory.devices.try_gpu(memory.call)? && fits(memory, operands)) {
            return Ok(Placed::on(Device::Cuda));
        }
        // An average, or a value that is used twice would double its time each turn.
        Ok(Placed { cpu_time_spent: spent / count, ..Placed::on(Device::Cpu) })
    }

    /// Credits large work, and tells whether there is enough to start CUDA and compile a kernel.
    #[inline]
    fn earn(&self, memory: &Memory, time: f32) -> bool {
        let is_started = memory.devices.started_gpu().is_some();
        if is_started && !self.has_paid_start.replace(true) {
            self.pay(Time::START_CUDA);
        }
        self.credit.set((self.credit.get() + time).min(MOST_CREDIT));
        self.credit.get() >= Time::COMPILE.0 + if is_started { 0.0 } else { Time::START_CUDA.0 }
    }

    fn pay(&self, time: Time) {
        self.credit.set((self.credit.get() - time.0).max(0.0));
    }

    /// The compiles that really happen depend on when Ruby collects, so each new pattern of ops pays a share of one.
    #[inline]
    fn pay_for_compile(&self, pattern: u16) {
        let (word, bit) = (&self.compiled[usize::from(pattern >> 6)], 1 << (pattern % 64));
        if word.replace(word.get() | bit) & bit == 0 {
            self.pay(Time::COMPILE * (1.0 / OPS_PER_COMPILE));
        }
    }

    /// Moves a plan that the GPU does not support to the CPU, and warns the first time for its kind. Only `Auto` may.
    #[inline]
    pub fn where_supported(&self, memory: &Memory, mode: Mode, placed: Placed, plan: &Plan) -> Result<Placed> {
        let doing = match plan {
            _ if placed.device == Device::Cpu => return Ok(placed),
            Plan::Matmul(_) => "multiplying",
            Plan::Fft(_) => "transforming",
            Plan::Linalg(_) => "solving",
            _ => return Ok(placed),
        };
        match memory.backend(placed.device)?.supports(plan) {
            Err(Error::Unavailable(why)) if mode == Mode::Auto => {
                if !self.lacking.borrow().contains(&doing) {
                    self.lacking.borrow_mut().push(doing);
                    memory.devices.warning.replace(Some(format!("{doing} on the CPU: {why}")));
                }
                Ok(Placed::on(Device::Cpu))
            }
            outcome => outcome.map(|()| placed),
        }
    }
}

/// Whether the GPU could hold the stored operands, and half as much again for a result.
fn fits<'a>(memory: &Memory, operands: impl Nodes<'a>) -> bool {
    let bytes: usize = operands.filter(|node| !node.is_pending()).map(|node| node.bytes()).sum();
    memory.devices.started_gpu().is_some_and(|gpu| bytes + bytes / 2 <= gpu.capacity())
}

/// The bytes that would have to be transferred for work on the CPU, and for work on the GPU.
#[inline]
fn bytes_to_move<'a>(operands: impl Nodes<'a>) -> [usize; 2] {
    let away = |to| operands.clone().filter(move |node| node.whereabouts.is_away_from(to));
    [Device::Cpu, Device::Cuda].map(|to| away(to).map(|node| node.bytes()).fold(0, usize::saturating_add))
}

/// Small work runs on the host, unless its data is on the GPU and is large or has just been used there.
#[inline]
fn place_small<'a>(operands: impl Nodes<'a>) -> Placed {
    let on_gpu = operands.clone().map(|node| &node.whereabouts).filter(|node| node.is_away_from(Device::Cpu));
    let Some(streak) = on_gpu.map(|node| node.small_streak.replace(node.small_streak.get().saturating_add(1))).min()
    else {
        return Placed::on(Device::Cpu);
    };
    let ([down, up], small_streak) = (bytes_to_move(operands), streak.saturating_add(1));
    let stays = down > SMALL_DATA.max(up) || (down > 0 && down >= up && small_streak <= SMALL_STREAK);
    Placed { small_streak, ..Placed::on(if stays { Device::Cuda } else { Device::Cpu }) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_doubles_save_nothing_on_arithmetic_but_still_on_memory() {
        let product = |dtype| Work::of_product(1e9, dtype);
        assert!(product(DType::DFloat).share_saved(2) > 0.9);
        assert_eq!(product(DType::DComplex).share_saved(64), 0.0);
        assert_eq!(product(DType::SFloat).share_saved(64), 1.0);
        assert!(Work::of(1 << 20, DType::DFloat, 1).share_saved(64) > 0.8);
    }
}
