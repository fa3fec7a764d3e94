//! What `gpuarr doctor` asks about CUDA.

use gpuarr_cuda::runtime::{self, Gpu, library};
use magnus::{TryConvert, Value};

use crate::convert::arguments::{self, exactly};
use crate::ruby::entry::method;
use crate::ruby::value::ruby;
use crate::runtime::classes::Registry;
use crate::runtime::error::Result;
use crate::runtime::guard::with_engine;

/// Starts CUDA. Nil if there is no GPU.
fn describe_gpu(_: Value, arguments: &[Value]) -> Result<Value> {
    let [ordinal] = exactly(arguments)?;
    let ordinal = arguments::size(ordinal)?;
    let description = with_engine(|_| Gpu::open(ordinal))?.map(|Gpu { driver, .. }| {
        let (name, gibibytes) = (&driver.name, driver.memory as f64 / f64::from(1 << 30));
        format!("{name} (sm_{}, {gibibytes:.1} GiB free, CUDA {})", driver.architecture, driver.major)
    });
    Ok(ruby().into_value(description))
}

/// Loads one of NVIDIA's libraries for good, in any version that CUDA 12 or 13 has, and tells whether it was found.
fn load_library(_: Value, arguments: &[Value]) -> Result<Value> {
    let [stem] = exactly(arguments)?;
    let found = library::candidates(&String::try_convert(stem)?, &[13, 12, 11]).next();
    Ok(ruby().into_value(found.is_some()))
}

pub fn define(registry: &Registry) -> Result<()> {
    registry.primitives([
        ("describe_gpu", method(describe_gpu)),
        ("load_library", method(load_library)),
        ("cache_folder", method(|_, _| Ok(ruby().into_value(runtime::cache_folder())))),
    ])
}
