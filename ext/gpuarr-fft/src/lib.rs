//! Fourier transforms of contiguous rows on the CPU. rustfft's generic code is instantiated here, so that it compiles
//! once.

mod short;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::{Pod, cast_slice_mut};
use num_complex::Complex;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};

const MOST_PLANS: usize = 32;
/// A plan holds tables as long as its rows. Beside the newest, those that are kept have this many points in all.
const MOST_POINTS: usize = 1 << 22;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Kind {
    /// Of the signal.
    pub len: usize,
    pub is_inverse: bool,
    /// Whether the signal is real, and the spectrum has only `len / 2 + 1` terms.
    pub is_real: bool,
    pub is_double: bool,
}

/// An unscaled transform.
pub trait Rows: Send + Sync {
    fn scratch_bytes(&self) -> usize;

    /// Transforms each row of `from`, which it spoils. All three slices are aligned for the elements.
    fn run(&self, from: &mut [u8], to: &mut [u8], scratch: &mut [u8]);
}

/// The plan for a kind of row. The most recently used ones are kept.
pub fn plan(kind: Kind) -> Arc<dyn Rows> {
    static KEPT: Mutex<VecDeque<(Kind, Arc<dyn Rows>)>> = Mutex::new(VecDeque::new());
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    let rows = match kept.iter().position(|(known, _)| *known == kind).and_then(|at| kept.remove(at)) {
        Some((_, rows)) => rows,
        None if kind.is_double => Arc::new(Planned::<f64>::new(kind)),
        None => Arc::new(Planned::<f32>::new(kind)),
    };
    while kept.len() >= MOST_PLANS || kept.iter().map(|(known, _)| known.len).sum::<usize>() > MOST_POINTS {
        kept.pop_back();
    }
    kept.push_front((kind, rows.clone()));
    rows
}

enum Planned<T> {
    Complex(Arc<dyn Fft<T>>),
    FromReal(Arc<dyn RealToComplex<T>>),
    ToReal(Arc<dyn ComplexToReal<T>>),
    ShortReal(Arc<dyn Fft<T>>),
}

impl<T: FftNum> Planned<T> {
    /// A planner never forgets a plan, so each gets its own.
    fn new(Kind { len, is_inverse, is_real, .. }: Kind) -> Self {
        let direction = if is_inverse { FftDirection::Inverse } else { FftDirection::Forward };
        match (is_real, is_inverse) {
            (false, _) => Planned::Complex(FftPlanner::new().plan_fft(len, direction)),
            _ if len <= short::LONGEST => Planned::ShortReal(FftPlanner::new().plan_fft(len, direction)),
            (true, false) => Planned::FromReal(RealFftPlanner::new().plan_fft_forward(len)),
            (true, true) => Planned::ToReal(RealFftPlanner::new().plan_fft_inverse(len)),
        }
    }
}

impl<T: FftNum + Pod> Rows for Planned<T> {
    fn scratch_bytes(&self) -> usize {
        let len = match self {
            Planned::Complex(fft) => fft.get_outofplace_scratch_len(),
            Planned::FromReal(fft) => fft.get_scratch_len(),
            Planned::ToReal(fft) => fft.get_scratch_len(),
            Planned::ShortReal(fft) => short::scratch_len(&**fft),
        };
        len * size_of::<Complex<T>>()
    }

    fn run(&self, from: &mut [u8], to: &mut [u8], scratch: &mut [u8]) {
        const FITS: &str = "the rows have the plan's lengths";
        let scratch = cast_slice_mut(scratch);
        match self {
            Planned::Complex(fft) => {
                fft.process_outofplace_with_scratch(cast_slice_mut(from), cast_slice_mut(to), scratch);
            }
            Planned::FromReal(fft) => {
                for (signal, spectrum) in rows(from, fft.len()).zip(rows(to, fft.complex_len())) {
                    fft.process_with_scratch(signal, spectrum, scratch).expect(FITS);
                }
            }
            Planned::ToReal(fft) => {
                for (spectrum, signal) in rows::<Complex<T>>(from, fft.complex_len()).zip(rows(to, fft.len())) {
                    spectrum[0].im = T::zero();
                    if fft.len().is_multiple_of(2) {
                        spectrum[fft.len() / 2].im = T::zero();
                    }
                    fft.process_with_scratch(spectrum, signal, scratch).expect(FITS);
                }
            }
            Planned::ShortReal(fft) => short::run(&**fft, from, to, scratch),
        }
    }
}

fn rows<T: Pod>(bytes: &mut [u8], len: usize) -> impl Iterator<Item = &mut [T]> {
    cast_slice_mut(bytes).chunks_exact_mut(len)
}
