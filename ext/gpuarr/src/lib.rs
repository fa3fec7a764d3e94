//! The Ruby binding: Numo's arguments, result classes and exceptions, over the engine in `gpuarr-graph`.
//!
//! Each family of methods has a module, which defines them. What needs keywords, or composes from other methods, is
//! in `lib/`, and calls the primitives of the private module `Gpuarr::Native`.

mod allocator;
mod c_interface;
mod convert;
mod methods;
mod ruby;
mod runtime;

use runtime::{classes, error, guard};

#[global_allocator]
static ALLOCATOR: allocator::Recycling = allocator::Recycling;

#[magnus::init]
fn init(ruby: &magnus::Ruby) -> error::Result<()> {
    let registry = classes::define(ruby)?;
    ruby::stack::measure(ruby)?;
    guard::start();
    let families = [
        c_interface::define,
        convert::bytes::define,
        convert::cast::define,
        methods::controls::define,
        methods::custom::define,
        methods::derivatives::define,
        methods::distributed::define,
        methods::doctor::define,
        methods::elements::define,
        methods::elementwise::define,
        methods::extras::define,
        methods::neural::define,
        methods::fft::define,
        methods::files::define,
        methods::filling::define,
        methods::index::define,
        methods::instance::define,
        methods::iteration::define,
        methods::linalg::define,
        methods::memory_view::define,
        methods::join::define,
        methods::sorting::define,
        methods::products::define,
        methods::reduce::define,
        methods::sparse::define,
        methods::statistics::define,
        methods::store::define,
        methods::tables::define,
        convert::text::define,
        convert::infer_shape::define,
        methods::view::define,
    ];
    families.into_iter().try_for_each(|define| define(&registry))
}
