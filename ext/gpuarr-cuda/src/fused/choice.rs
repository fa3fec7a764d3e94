//! Whether a launch goes to a kernel of its own or to the interpreter.

use std::cell::OnceCell;
use std::ffi::CStr;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

use gpuarr_core::plan::Loop;
use gpuarr_core::{Buffer, Launch, Result, Scalar};
use rustc_hash::FxBuildHasher;

use super::class::Class;
use super::interpreter::{Interpreted, Interpreter};
use super::nest::Nest;
use super::prepared::PreparedLoop;
use super::{geometry, source};
use crate::fixed::Variant;
use crate::runtime::Gpu;

/// A launch that would lose more nanoseconds than this to the interpreter waits for the compiler.
const COMPILE_NANOS: f32 = 150e6;

static COMPILING: AtomicU8 = AtomicU8::new(Compiling::Background as u8);
static INTERPRETED: AtomicU64 = AtomicU64::new(0);

/// When a loop gets a kernel of its own. The results are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiling {
    /// Once it has earned one. It is interpreted until that is ready.
    Background,
    /// Before its first launch.
    Wait,
    /// Only if it cannot be interpreted.
    Never,
}

impl Compiling {
    #[inline]
    pub fn current() -> Compiling {
        [Compiling::Background, Compiling::Wait, Compiling::Never][usize::from(COMPILING.load(Relaxed))]
    }

    pub fn choose(self) {
        COMPILING.store(self as u8, Relaxed);
    }
}

/// How many launches the interpreter has taken.
pub fn interpreted_launches() -> u64 {
    INTERPRETED.load(Relaxed)
}

/// What runs the next launch in place of the kernel `own`, if anything should.
pub fn stand_in<'a>(
    gpu: &Gpu,
    own: &impl Variant,
    interpreted: impl FnOnce() -> Option<&'a Interpreted>,
) -> Result<Option<&'a Interpreted>> {
    let chosen = match Compiling::current() {
        Compiling::Wait => None,
        Compiling::Never => interpreted(),
        Compiling::Background if own.is_loaded(gpu) => {
            gpu.earnings.count_compiled_launch();
            None
        }
        Compiling::Background => match interpreted().filter(|it| it.loss < COMPILE_NANOS) {
            // A machine's first loops wait for their own kernels, which compile far sooner than the interpreter.
            Some(interpreted) if Interpreter.request(gpu)? => {
                let has_earned = gpu.earnings.charge(FxBuildHasher.hash_one(own), interpreted.loss);
                if has_earned && own.request(gpu)? { None } else { Some(interpreted) }
            }
            _ => None,
        },
    };
    INTERPRETED.fetch_add(chosen.is_some().into(), Relaxed);
    Ok(chosen)
}

/// A loop that is readied for either kernel when that first runs it.
pub struct FusedLoop {
    gpu: &'static Gpu,
    plan: Loop,
    nest: Nest,
    class: Class,
    compiled: OnceCell<PreparedLoop>,
    interpreted: OnceCell<Option<Interpreted>>,
}

impl FusedLoop {
    pub fn new(gpu: &'static Gpu, plan: Loop) -> FusedLoop {
        let nest = Nest::new(&plan);
        let class = Class::of(&nest);
        FusedLoop { gpu, plan, nest, class, compiled: OnceCell::new(), interpreted: OnceCell::new() }
    }

    fn interpreted(&self) -> Option<&Interpreted> {
        let FusedLoop { gpu, plan, nest, class, .. } = self;
        let teams = || geometry::teams(nest, class, gpu.driver.multiprocessors);
        self.interpreted.get_or_init(|| Interpreted::new(gpu, plan, &teams()?)).as_ref()
    }

    #[cold]
    fn choose(&self) -> Result<&dyn Launch> {
        if let Some(interpreted) = stand_in(self.gpu, self, || self.interpreted())? {
            return Ok(interpreted);
        }
        let compiled = PreparedLoop::new(self.gpu, self.load(self.gpu)?, &self.plan, &self.nest, &self.class, &[])?;
        Ok(self.compiled.get_or_init(|| compiled))
    }
}

impl Hash for FusedLoop {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.plan.program, &self.class).hash(state);
    }
}

impl Variant for FusedLoop {
    fn names(&self) -> &'static [&'static CStr] {
        &[c"run"]
    }

    fn source(&self) -> String {
        source::generate(&self.plan.program, &self.nest.operands, &self.class)
    }
}

impl Launch for FusedLoop {
    fn launch(&self, buffers: &[&Buffer], scalars: &[Scalar]) -> Result<()> {
        match self.compiled.get() {
            Some(compiled) if Compiling::current() != Compiling::Never => {
                self.gpu.earnings.count_compiled_launch();
                compiled.launch(buffers, scalars)
            }
            _ => self.choose()?.launch(buffers, scalars),
        }
    }
}
