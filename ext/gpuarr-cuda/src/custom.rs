//! The user's own code: launching a whole kernel of theirs, and showing their lines when it does not compile.

use gpuarr_core::plan::Raw;
use gpuarr_core::{Buffer, Error, Plan, Result, blocking};

use crate::runtime::{Arguments, Compiler, Gpu, Grid, Platform};

/// Each piece of the user's text follows a `#line` directive that names it. This name ends one.
const GENERATED: &str = "generated";

pub fn launch(gpu: &'static Gpu, plan: &Raw, buffers: &[&Buffer]) -> Result<()> {
    let module = gpu.module(&plan.source, &[&plan.name], || plan.source.clone()).map_err(|error| match error {
        Error::Fault { reason, .. } if reason.contains("NOT_FOUND") => {
            let log = format!("there is no kernel {:?}: declare it as extern \"C\" __global__ void", plan.name);
            Error::Compile { log, listing: String::new() }
        }
        other => other,
    });
    let module = module.map_err(|error| with_own_lines(error, &plan.source))?;
    let mut parameters = plan.parameters.clone();
    for &(offset, array) in &plan.addresses {
        let address = (buffers[array.slot].address() + array.offset).to_ne_bytes();
        parameters[offset..][..address.len()].copy_from_slice(&address);
    }
    let grid = Grid { blocks: plan.blocks, threads: plan.threads, shared: plan.shared };
    module.kernel(0).launch(grid, Arguments::new().push_bytes(&parameters, 1))
}

/// Compiles a plan's source for an H100, and returns it. That takes NVRTC, but no GPU.
pub fn check(plan: &Plan) -> Result<String> {
    let source = crate::source(plan);
    blocking::run(|| Compiler::find(Platform::H100)?.compile(&source))
        .map_err(|error| with_own_lines(error, &source))?;
    Ok(source)
}

/// Lists only the user's lines in a compile error, numbered as the compiler's messages count them.
pub fn with_own_lines(error: Error, source: &str) -> Error {
    let Error::Compile { log, .. } = error else { return error };
    let (mut listing, mut next) = (String::new(), None);
    for line in source.lines() {
        match (line.strip_prefix("#line 1 \"").and_then(|rest| rest.strip_suffix('"')), &mut next) {
            (Some(GENERATED), _) => next = None,
            (Some(name), _) => {
                listing += &format!("\n{name}:\n");
                next = Some(1);
            }
            (None, Some(number)) => {
                listing += &format!("{number:4} | {line}\n");
                *number += 1;
            }
            (None, None) => {}
        }
    }
    Error::Compile { log, listing }
}
