//! Under `Auto`, a full GPU gives up arrays, and then work.

mod stand_in;

use gpuarr_core::{Backend, DType, Device, Error, Op, Result, Scalar};
use gpuarr_graph::{Array, Engine, Mode, Runtime, Statistic};
use stand_in::StandIn;

const LEN: usize = 1 << 18;
const BYTES: usize = 4 * LEN;

/// An engine whose GPU holds this many arrays and a half.
fn with_room_for(arrays: usize) -> &'static Runtime {
    let gpu: &'static dyn Backend = StandIn::holding(arrays * BYTES + BYTES / 2);
    Runtime::start(gpuarr_cpu::backend(), Box::new(move || Ok(Some(gpu))))
}

/// Makes a call as the binding does once the GPU has been full this many times.
fn after<T>(failures: u32, runtime: &'static Runtime, work: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
    let mut engine = runtime.engine(Mode::Auto);
    engine.give_way_on_gpu(failures);
    work(&mut engine)
}

fn on_gpu(runtime: &'static Runtime, value: i128) -> Array {
    let make = |engine: &mut Engine| {
        let array = engine.full(Scalar::integer(DType::Int32, value), &[LEN])?;
        engine.to_device(&array, Device::Cuda)
    };
    after(1, runtime, make).unwrap()
}

fn highest(runtime: &'static Runtime, array: &Array) -> i32 {
    after(1, runtime, |engine| engine.reduce_all(Statistic::Max, array, false)).unwrap().get()
}

#[test]
fn the_arrays_that_were_used_longest_ago_make_room() {
    let runtime = with_room_for(3);
    let arrays = [1, 2, 3].map(|value| on_gpu(runtime, value));
    highest(runtime, &arrays[0]);
    after(0, runtime, |engine| engine.set(&arrays[1], &[7], Scalar::integer(DType::Int32, 9))).unwrap();
    let newest = on_gpu(runtime, 4);
    let devices = arrays.each_ref().map(|array| runtime.engine(Mode::Auto).device_of(array));
    assert_eq!(devices, [Device::Cuda, Device::Cpu, Device::Cuda]);
    assert_eq!([&arrays[0], &arrays[1], &arrays[2], &newest].map(|array| highest(runtime, array)), [1, 9, 3, 4]);
}

#[test]
fn work_that_cannot_fit_runs_on_the_host() {
    let runtime = with_room_for(2);
    let [a, b] = [1, 2].map(|value| on_gpu(runtime, value));
    let sum = after(0, runtime, |engine| engine.apply(Op::Add, DType::Int32, &[(&a).into(), (&b).into()])).unwrap();
    for failures in [0, 1] {
        assert!(matches!(after(failures, runtime, |engine| engine.evaluate(&sum)), Err(Error::OutOfMemory { .. })));
    }
    after(2, runtime, |engine| engine.evaluate(&sum)).unwrap();
    assert_eq!(runtime.engine(Mode::Auto).device_of(&sum), Device::Cpu);
    assert_eq!([&a, &b, &sum].map(|array| highest(runtime, array)), [1, 2, 3]);
}

#[test]
fn a_call_that_needs_the_gpu_is_told_to_wait_for_the_one_that_has_it() {
    let runtime = with_room_for(2);
    let (array, mut first) = (on_gpu(runtime, 5), runtime.engine(Mode::Auto));
    first.synchronize().unwrap();
    let read = || after(0, runtime, |engine| engine.reduce_all(Statistic::Max, &array, false));
    assert!(matches!(read(), Err(Error::Busy)));
    drop(first);
    assert_eq!(read().unwrap().get::<i32>(), 5);
}
