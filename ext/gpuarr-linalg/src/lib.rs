//! Dense linear algebra on the CPU. faer's generic code is instantiated here, so that it compiles once.

mod answers;
mod blocks;
mod eig;
mod elimination;
mod matrices;
mod packed;
mod qr;
mod schur;
mod spectral;
mod task;
mod triangle;
mod unit_vectors;
mod values;

pub use answers::{Answer, Fit};
use faer::linalg::matmul::matmul;
use faer::{Accum, Par};
pub use faer::{MatMut, MatRef};
use num_complex::{Complex32, Complex64};
pub use task::{Field, NoMemory, Task};

/// An element type for which faer has vector kernels.
pub trait Native: Sized {
    /// Writes the product of `left` and `right` to `to`, or adds it, on the calling thread.
    fn product(to: MatMut<Self>, left: MatRef<Self>, right: MatRef<Self>, add: bool);
}

macro_rules! native {
    ($($t:ty),+) => {$(
        impl Native for $t {
            #[inline(never)]
            fn product(to: MatMut<$t>, left: MatRef<$t>, right: MatRef<$t>, add: bool) {
                matmul(to, if add { Accum::Add } else { Accum::Replace }, left, right, <$t>::from(1.0), Par::Seq);
            }
        }
    )+};
}

native!(f32, f64, Complex32, Complex64);
