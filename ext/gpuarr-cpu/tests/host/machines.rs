//! What holds for a whole process: these tests run this program again, with other settings or on its own.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use gpuarr_core::{DType, Error, Plan, Reduction, Scalar, blocking};

use crate::support::{Case, Random, Setting, buffer};

/// The output of the tests that match `filters`, which must all pass.
fn rerun(filters: &[&str], settings: &[(&str, &str)]) -> String {
    let mut command = Command::new(env::current_exe().unwrap());
    let output =
        command.args(["--include-ignored", "--nocapture"]).args(filters).envs(settings.iter().copied()).output();
    let output = output.unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && !text.contains(" 0 passed"), "with {settings:?}: {text}");
    text
}

fn inexact_reductions(shape: &[usize], random: &mut Random) -> Case {
    let values = |random: &mut Random, dtype| Scalar::float(dtype, random.fraction());
    Setting { shape, reduced: 1, awkward: true, values }.case(random, |b| {
        let x = b.load(0, DType::SFloat) * b.scalar(0, DType::SFloat) + 0.1;
        vec![x.reduce(Reduction::Sum), x.reduce(Reduction::Deviations { skip_nan: false })]
    })
}

#[test]
#[ignore = "run by another test"]
fn print_digest() {
    let (random, mut hasher) = (&mut Random(40), DefaultHasher::new());
    for shape in [&[1, 1_000_003][..], &[3, 300_000], &[700, 900], &[20, 30, 1000]].into_iter().cycle().take(20) {
        inexact_reductions(shape, random).run().last_chunk::<2>().hash(&mut hasher);
    }
    println!("<{}>", hasher.finish());
}

#[test]
fn sums_depend_on_neither_threads_nor_vector_width() {
    let digest = |threads, simd| {
        let text = rerun(&["print_digest"], &[("GPUARR_THREADS", threads), ("GPUARR_SIMD", simd)]);
        text.split(['<', '>']).nth(1).unwrap().to_owned()
    };
    let alone = digest("1", "");
    for (threads, simd) in [("2", ""), ("3", "avx2"), ("16", "baseline"), ("not a number", "")] {
        assert_eq!(digest(threads, simd), alone, "on {threads} threads");
    }
}

#[test]
fn narrower_vectors_and_more_threads_pass_too() {
    let filters = ["elementwise::every", "elementwise::shortcuts_give", "math::", "transposes", "several_passes"];
    for simd in ["baseline", "avx2"] {
        rerun(&filters, &[("GPUARR_THREADS", "7"), ("GPUARR_SIMD", simd)]);
    }
}

#[test]
#[ignore = "run by another test"]
fn alone_with_the_back_end() {
    static RELEASES: AtomicUsize = AtomicUsize::new(0);
    static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
    let release = |work: &mut (dyn FnMut() + Send)| {
        RELEASES.fetch_add(1, Relaxed);
        blocking::Watch::new(|| IS_INTERRUPTED.load(Relaxed)).over(work);
    };
    blocking::install(blocking::Hooks { release, patience: || std::time::Duration::ZERO });
    let (host, random) = (gpuarr_cpu::backend(), &mut Random(41));
    for shape in [&[1, 5][..], &[40, 30], &[2, 3, 50]] {
        inexact_reductions(shape, random).check(1e-3);
    }
    assert_eq!((host.compiles(), host.bytes_in_use(), RELEASES.load(Relaxed)), (1, 0, 0));

    let large = inexact_reductions(&[2, 2_000_000], random);
    let before = large.run();
    host.after_fork();
    assert!(large.run() == before);
    assert_eq!(RELEASES.load(Relaxed), 4, "once for each large upload and each loop");

    let buffers: Vec<_> = large.memory.iter().map(|bytes| buffer(bytes)).collect();
    let mut endless = large.plan;
    (endless.shape[1], endless.inputs[0].strides[1]) = (1 << 50, 0);
    std::thread::spawn(|| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        IS_INTERRUPTED.store(true, Relaxed);
    });
    assert!(matches!(host.run(&Plan::Loop(endless), &buffers.iter().collect::<Vec<_>>()), Err(Error::Interrupted)));
}

#[test]
fn plans_are_prepared_once_and_long_ones_let_others_run_and_can_be_interrupted() {
    rerun(&["alone_with_the_back_end"], &[("GPUARR_THREADS", "4")]);
}
