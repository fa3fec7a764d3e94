//! cuFFT, which is loaded when the first transform is asked for, and the plans that it has made.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::ffi::{c_int, c_longlong as Long, c_void};
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

use gpuarr_core::plan::{Fft, Transform};
use gpuarr_core::{Backend, Buffer, DType, Device, Dims, Error, Result, blocking};
use libloading::Library;

use crate::runtime::Gpu;
use crate::runtime::library::{CUFFT, PerGpu, function};

/// A plan holds tables on the GPU, but no work area: that comes from the pool for each transform.
const MOST_PLANS: usize = 32;

/// `CUFFT_C2C`, `R2C` and `C2R`. In double precision each is greater by [`DOUBLE`].
const COMPLEX: c_int = 0x29;
const FROM_REAL: c_int = 0x2a;
const TO_REAL: c_int = 0x2c;
const DOUBLE: c_int = 0x40;
const FORWARD: c_int = -1;
const INVERSE: c_int = 1;
const ALLOC_FAILED: Status = 2;

type Status = c_int;
type Handle = c_int;
type ExecuteComplex = unsafe extern "C" fn(Handle, usize, usize, c_int) -> Status;
type ExecuteReal = unsafe extern "C" fn(Handle, usize, usize) -> Status;

/// `cufftMakePlanMany64`. Each side is its lengths, the stride of its elements and that of its signals.
#[rustfmt::skip]
type MakePlan = unsafe extern "C" fn(
    Handle, c_int, *mut Long, *mut Long, Long, Long, *mut Long, Long, Long, c_int, Long, *mut usize,
) -> Status;

/// What a cuFFT plan depends on. One of the batch axes has length 1.
#[derive(PartialEq)]
struct Key {
    kind: c_int,
    batch: [usize; 2],
    lengths: Dims,
}

#[derive(Clone, Copy)]
struct Made {
    handle: Handle,
    work_bytes: usize,
}

struct Cufft {
    create: unsafe extern "C" fn(*mut Handle) -> Status,
    destroy: unsafe extern "C" fn(Handle) -> Status,
    set_auto_allocation: unsafe extern "C" fn(Handle, c_int) -> Status,
    set_stream: unsafe extern "C" fn(Handle, *mut c_void) -> Status,
    set_work_area: unsafe extern "C" fn(Handle, usize) -> Status,
    make_plan: MakePlan,
    /// In single precision, then double.
    complex: [ExecuteComplex; 2],
    from_real: [ExecuteReal; 2],
    to_real: [ExecuteReal; 2],
    /// The most recently used first.
    plans: VecDeque<(Key, Made)>,
}

impl Cufft {
    fn of(gpu: &Gpu) -> Result<&'static Mutex<Cufft>> {
        static LOADED: PerGpu<Mutex<Cufft>> = PerGpu::new(CUFFT);
        // SAFETY: the library is cuFFT 11 or 12.
        LOADED.get(gpu.driver, |library| unsafe { Cufft::bind(library) }.map(Mutex::new))
    }

    /// # Safety
    /// `library` is cuFFT, whose header declares the signatures used here.
    unsafe fn bind(library: &'static Library) -> Result<Cufft> {
        // SAFETY: the caller vouches for the signatures, and the library stays loaded.
        unsafe {
            Ok(Cufft {
                create: function(library, "cufftCreate")?,
                destroy: function(library, "cufftDestroy")?,
                set_auto_allocation: function(library, "cufftSetAutoAllocation")?,
                set_stream: function(library, "cufftSetStream")?,
                set_work_area: function(library, "cufftSetWorkArea")?,
                make_plan: function(library, "cufftMakePlanMany64")?,
                complex: [function(library, "cufftExecC2C")?, function(library, "cufftExecZ2Z")?],
                from_real: [function(library, "cufftExecR2C")?, function(library, "cufftExecD2Z")?],
                to_real: [function(library, "cufftExecC2R")?, function(library, "cufftExecZ2D")?],
                plans: VecDeque::new(),
            })
        }
    }

    fn plan(&mut self, gpu: &'static Gpu, plan: &Fft) -> Result<Made> {
        let kind = match plan.transform {
            Transform::FromReal => FROM_REAL,
            Transform::ToReal => TO_REAL,
            _ => COMPLEX,
        } + if plan.precision == DType::DFloat { DOUBLE } else { 0 };
        let key = Key { kind, batch: [plan.outer, plan.inner], lengths: plan.lengths.clone() };
        let made = match self.plans.iter().position(|(known, _)| *known == key).and_then(|at| self.plans.remove(at)) {
            Some((_, made)) => made,
            None => {
                if self.plans.len() >= MOST_PLANS {
                    self.keep(gpu, MOST_PLANS / 2)?;
                }
                match blocking::run(|| self.make(gpu, plan, kind)) {
                    // The caller collects garbage and asks again.
                    Err(error @ Error::OutOfMemory { .. }) => return self.keep(gpu, 0).and(Err(error)),
                    made => made?,
                }
            }
        };
        self.plans.push_front((key, made));
        Ok(made)
    }

    fn keep(&mut self, gpu: &'static Gpu, count: usize) -> Result<()> {
        gpu.driver.synchronize()?;
        gpu.driver.select()?;
        // SAFETY: no queued work uses the plans, and they are on no list afterwards.
        self.plans.drain(count..).for_each(|(_, made)| _ = unsafe { (self.destroy)(made.handle) });
        Ok(())
    }

    fn make(&self, gpu: &'static Gpu, plan: &Fft, kind: c_int) -> Result<Made> {
        let check = |status| check(gpu, plan, "planning a Fourier transform", status);
        let (last, leading) = plan.split();
        let ending_in = |last: usize| leading.iter().chain([&last]).map(|&len| len as Long).collect::<Vec<_>>();
        let (mut signal, [mut read, mut written]) = (ending_in(last), plan.transform.lengths(last).map(ending_in));
        let [read_apart, written_apart] = plan.points().map(|points| if plan.inner > 1 { 1 } else { points as Long });
        let (stride, batch) = (plan.inner as Long, (plan.outer * plan.inner) as Long);
        // With no lengths, the sides are packed, and cuFFT has more kernels to choose from.
        let [read, written] =
            [&mut read, &mut written].map(|side| if stride > 1 { side.as_mut_ptr() } else { null_mut() });
        let (stream, mut handle, mut work_bytes) = (gpu.driver.stream()?, 0, 0);
        // SAFETY: `stream` made the context current, the pointers are to locals, and each list has a length per axis.
        unsafe {
            check((self.create)(&mut handle))?;
            #[rustfmt::skip]
            let mut make = || {
                check((self.set_auto_allocation)(handle, 0))?;
                check((self.make_plan)(
                    handle, signal.len() as c_int, signal.as_mut_ptr(), read, stride, read_apart,
                    written, stride, written_apart, kind, batch, &mut work_bytes,
                ))?;
                check((self.set_stream)(handle, stream.cast()))
            };
            make().inspect_err(|_| _ = (self.destroy)(handle))?;
        }
        Ok(Made { handle, work_bytes })
    }
}

pub fn supports(gpu: &Gpu) -> Result<()> {
    Cufft::of(gpu).map(drop)
}

/// Transforms from one address to another. The plan's `outer` or `inner` is 1, and `ToReal` overwrites its input.
pub fn run(gpu: &'static Gpu, plan: &Fft, from: usize, to: usize) -> Result<()> {
    let cufft = &mut *Cufft::of(gpu)?.lock().unwrap_or_else(PoisonError::into_inner);
    let Made { handle, work_bytes } = cufft.plan(gpu, plan)?;
    let work = (work_bytes > 0).then(|| gpu.scratch(work_bytes)).transpose()?;
    let check = |status| check(gpu, plan, "a Fourier transform", status);
    let precision = usize::from(plan.precision == DType::DFloat);
    gpu.driver.stream()?;
    // SAFETY: the caller's addresses hold what the plan reads and writes, the work area has the size that it asked
    // for, and `stream` made the context current.
    unsafe {
        work.as_ref().map(Buffer::address).map_or(Ok(()), |area| check((cufft.set_work_area)(handle, area)))?;
        check(match plan.transform {
            Transform::Forward => cufft.complex[precision](handle, from, to, FORWARD),
            Transform::Inverse => cufft.complex[precision](handle, from, to, INVERSE),
            Transform::FromReal => cufft.from_real[precision](handle, from, to),
            Transform::ToReal => cufft.to_real[precision](handle, from, to),
        })
    }
}

fn check(gpu: &Gpu, plan: &Fft, action: &'static str, status: Status) -> Result<()> {
    let reason = match status {
        0 => return Ok(()),
        ALLOC_FAILED => {
            let (requested, in_use) = (plan.bytes()[1], gpu.bytes_in_use());
            return Err(Error::OutOfMemory { device: Device::Cuda, requested, in_use });
        }
        8 | 16 => format!("cuFFT does not support the lengths {:?}", plan.lengths),
        17 => "cuFFT lacks a library that it depends on; install nvJitLink from the CUDA toolkit".into(),
        _ => format!("cuFFT gave status {status}"),
    };
    Err(Error::Fault { action, reason })
}
