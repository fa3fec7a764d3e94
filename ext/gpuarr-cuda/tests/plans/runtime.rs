//! What needs a GPU but no reference: memory, transfers, results, accuracy and sizes past 32 bits.

use gpuarr_core::plan::{Copy, Loop};
use gpuarr_core::{Backend, Buffer, DType, Error, Number, Plan, Reduction, Scalar, blocking};
use gpuarr_cuda::runtime::{Arguments, Gpu, Grid};

use crate::case::{Random, Setting, View, lay_out};
use crate::gpu;
use crate::ops::program;

const ROWS: usize = 65_537;
const COLUMNS: usize = 65_539;
const LINE: Setting = Setting { shape: &[ROWS * COLUMNS], order: &[0], reduced: 0, views: &[View::Dense] };
const MATRIX: Setting = Setting { shape: &[COLUMNS, ROWS], order: &[0, 1], reduced: 1, views: &[View::Dense] };

fn read<T: bytemuck::Pod>(gpu: &'static Gpu, buffer: &Buffer, at: usize) -> T {
    let mut value = T::zeroed();
    gpu.download(buffer, at * size_of::<T>(), bytemuck::bytes_of_mut(&mut value)).unwrap();
    value
}

/// Fills bytes with their positions modulo 251, transposes them, and sums them whole, by row and by column.
pub fn huge_plans() -> [Plan; 5] {
    let (mut fill, _) = LINE
        .plan(program(|builder| vec![builder.offset(0).binary(gpuarr_core::Op::Remainder, 251.0).cast(DType::UInt8)]));
    if let Plan::Loop(Loop { inputs, .. }) = &mut fill {
        inputs[0].strides[0] = 1;
    }
    let [from, to] =
        [(0, [1, 0]), (1, [0, 1])].map(|(slot, order)| lay_out(MATRIX.shape, &order, View::Dense, 1, slot).0);
    let transpose = Copy { unit: 1, shape: MATRIX.shape.into(), from: from.into(), to: to.into(), repeats: false };
    let sum = program(|builder| vec![builder.load(0, DType::UInt8).cast(DType::Int64).reduce(Reduction::Sum)]);
    let sums = [Setting { reduced: 1, ..LINE }, MATRIX, Setting { order: &[1, 0], ..MATRIX }];
    let [whole, rows, columns] = sums.map(|setting| setting.plan(sum.clone()).0);
    [fill, Plan::Copy(transpose), whole, rows, columns]
}

#[test]
#[ignore = "needs a GPU with 9 GB"]
fn is_right_past_32_bits() {
    let (gpu, _turn) = gpu();
    let [matrix, transposed, sums] =
        [ROWS * COLUMNS, ROWS * COLUMNS, 8 * COLUMNS].map(|len| gpu.allocate(len).unwrap());
    let [fill, transpose, whole, rows, columns] = huge_plans();
    gpu.run(&fill, &[&matrix, &matrix]).unwrap();
    gpu.run(&transpose, &[&matrix, &transposed]).unwrap();
    gpu.run(&whole, &[&transposed, &sums]).unwrap();
    let (cycles, rest) = (ROWS * COLUMNS / 251, ROWS * COLUMNS % 251);
    assert_eq!(read::<usize>(gpu, &sums, 0), cycles * (0..251).sum::<usize>() + (0..rest).sum::<usize>());
    for (plan, source) in [(rows, &transposed), (columns, &matrix)] {
        gpu.run(&plan, &[source, &sums]).unwrap();
        for column in [0, 40_000, COLUMNS - 1] {
            assert_eq!(read::<usize>(gpu, &sums, column), (0..ROWS).map(|row| (row * COLUMNS + column) % 251).sum());
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn sums_do_not_drift() {
    let (gpu, _turn) = gpu();
    // Many rows, so that each thread adds many elements.
    let setting = Setting { shape: &[40, 100_000], order: &[1, 0], reduced: 1, views: &[View::Dense] };
    for dtype in [DType::SFloat, DType::DFloat] {
        let sum = program(|builder| vec![builder.load(0, dtype).reduce(Reduction::Sum)]);
        let buffers = setting.case(sum, |_, _| Number::Float(0.1), 0.0).run(gpu).unwrap();
        let total = Scalar::from_bytes(dtype, &buffers[1][..dtype.size()]).number().parts().0;
        let rounding = if dtype == DType::SFloat { f32::EPSILON.into() } else { f64::EPSILON };
        assert!((total / 10_000.0 - 1.0).abs() <= 4.0 * rounding, "{total}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn transfers_any_range() {
    let (gpu, _turn) = gpu();
    let mut random = Random(1);
    for len in [0, 1, 65_536, 65_537, (2 << 20) + 1, (37 << 20) + 5] {
        let bytes: Vec<u8> = (0..len).map(|_| random.bits() as u8).collect();
        let (buffer, mut back) = (gpu.allocate(len + 3).unwrap(), vec![0; len]);
        gpu.upload(&bytes, &buffer, 3).unwrap();
        gpu.download(&buffer, 3, &mut back).unwrap();
        assert!(bytes == back, "{len} bytes");
        assert!(gpu.download(&buffer, 4, &mut back).is_err());
    }
}

#[test]
#[ignore = "needs a GPU"]
fn reads_results_with_any_bytes_and_after_several_writes() {
    let (gpu, _turn) = gpu();
    let fill = program(|builder| vec![builder.scalar(0, DType::UInt16)]);
    let (mut plan, _) = Setting { shape: &[1], ..LINE }.plan(fill);
    for value in 0..20_000u16 {
        let result = gpu.allocate_result(2).unwrap();
        for earlier in (0..=value % 2).rev() {
            let Plan::Loop(Loop { scalars, .. }) = &mut plan else { unreachable!() };
            scalars[0] = Scalar::of(DType::UInt16, value + earlier);
            gpu.run(&plan, &[&result]).unwrap();
        }
        // A result that is dropped unread must not be written into the next one.
        if value % 3 > 0 {
            assert_eq!(read::<u16>(gpu, &result, 0), value);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn recovers_from_exhausted_memory() {
    let (gpu, _turn) = gpu();
    let large = gpu.capacity() / 5 * 3;
    let held = gpu.allocate(large).unwrap();
    for len in [large, usize::MAX] {
        let error = gpu.allocate(len).unwrap_err();
        assert!(matches!(error, Error::OutOfMemory { requested, in_use, .. } if (requested, in_use) == (len, large)));
    }
    std::thread::spawn(|| drop(held)).join().unwrap();
    assert_eq!(gpu.allocate(large + (4 << 20)).unwrap().len(), large + (4 << 20));
    gpu.trim().unwrap();
    assert_eq!(gpu.bytes_in_use(), 0);
}

#[test]
#[ignore = "needs a GPU"]
fn unloads_old_kernels_and_keeps_those_in_use() {
    let (gpu, _turn) = gpu();
    let source = || "extern \"C\" __global__ void set(int* to, int value) { *to = value; }".to_string();
    let (held, target) = (gpu.module("held", &[c"set"], source).unwrap(), gpu.allocate(4).unwrap());
    let before = gpu.compiles();
    (0..1100).chain([1099, 0]).for_each(|key| drop(gpu.module(key, &[c"set"], source).unwrap()));
    assert_eq!(gpu.compiles() - before, 1101);
    held.kernel(0).launch(Grid::linear(1, 1), Arguments::new().push(target.address()).push(7)).unwrap();
    assert_eq!(read::<i32>(gpu, &target, 0), 7);
}

#[test]
#[ignore = "needs a GPU"]
fn an_interrupted_wait_can_be_resumed() {
    let (gpu, _turn) = gpu();
    let source = || {
        "extern \"C\" __global__ void count(volatile int* total) { while (*total < 1000000) *total = *total + 1; }"
            .into()
    };
    let (module, total) = (gpu.module("count", &[c"count"], source).unwrap(), gpu.allocate(4).unwrap());
    gpu.upload(&[0; 4], &total, 0).unwrap();
    module.kernel(0).launch(Grid::linear(1, 1), Arguments::new().push(total.address())).unwrap();
    let outcome = blocking::Watch::new(|| true).over(|| gpu.synchronize());
    assert!(matches!(outcome, Err(Error::Interrupted)));
    assert_eq!(read::<i32>(gpu, &total, 0), 1_000_000);
}

#[test]
#[ignore = "needs a GPU"]
fn an_interrupted_transfer_can_be_repeated() {
    let (gpu, _turn) = gpu();
    let (buffer, mut bytes) = (gpu.allocate(3 << 20).unwrap(), vec![0; 3 << 20]);
    gpu.upload(&vec![9; 3 << 20], &buffer, 0).unwrap();
    let outcome = blocking::Watch::new(|| true).over(|| gpu.download(&buffer, 0, &mut bytes));
    assert!(matches!(outcome, Err(Error::Interrupted)));
    gpu.download(&buffer, 0, &mut bytes).unwrap();
    assert!(bytes.iter().all(|&byte| byte == 9));
}
