//! The Ruby binding: Numo's arguments, result classes and exceptions, over the engine in `gpuarr-graph`.
//!
//! Each family of methods has a module, which defines them. What needs keywords, or composes from other methods, is
//! in `lib/`, and calls the primitives of the private module `Gpuarr::Native`.

mod arguments;
mod bytes;
mod cast;
mod classes;
mod controls;
mod custom;
mod doctor;
mod elements;
mod elementwise;
mod error;
mod extras;
mod fft;
mod files;
mod filling;
mod guard;
mod index;
mod instance;
mod join;
mod linalg;
mod literal;
mod memory_view;
mod number;
mod ordered;
mod products;
mod reduce;
mod ruby;
mod span;
mod store;
mod subscript;
mod survey;
mod text;
mod view;

/// A small array is a few small allocations, on which `malloc` would spend a third of the time of `a + b`.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[magnus::init]
fn init(ruby: &magnus::Ruby) -> error::Result<()> {
    let registry = classes::define(ruby)?;
    ruby::stack::measure(ruby)?;
    guard::start()?;
    let families = [
        bytes::define,
        cast::define,
        controls::define,
        custom::define,
        doctor::define,
        elements::define,
        elementwise::define,
        extras::define,
        fft::define,
        files::define,
        filling::define,
        index::define,
        instance::define,
        linalg::define,
        memory_view::define,
        join::define,
        ordered::define,
        products::define,
        reduce::define,
        store::define,
        text::define,
        survey::define,
        view::define,
    ];
    families.into_iter().try_for_each(|define| define(&registry))
}
