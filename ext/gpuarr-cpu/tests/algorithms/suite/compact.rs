use gpuarr_core::DType::{Int32, Int64};
use gpuarr_core::plan::Compact;
use gpuarr_core::{Number, Plan};

use super::{Bench, assert_holds};

pub fn positions_at_any_density() {
    let mut bench = Bench::open();
    for len in [1, 63, 64, 1_000, 16_384, 400_003] {
        for (per_mille, wanted, dtype) in
            [(1, true, Int64), (500, true, Int32), (100, false, Int64), (1000, true, Int32)]
        {
            let mut bytes: Vec<u8> = (0..len).map(|_| u8::from(bench.below(1000) < per_mille)).collect();
            bytes[bench.below(len)] = wanted.into();
            let expected: Vec<_> =
                (0..len).filter(|&at| bytes[at] == wanted.into()).map(|at| Number::Integer(at as i128)).collect();
            let ((mask, buffer), count) = (bench.input(0, &bytes, 1), expected.len());
            let plan = |to| Plan::Compact(Compact { len, mask, wanted, count, dtype, to });
            assert_holds(&bench.run(&[&buffer], count, dtype, plan), dtype, &expected, (len, per_mille));
        }
    }
}
