//! Products of floats and complex numbers, as in `kernels/product.cuh`.
//!
//! The product of some of a row's elements can overflow or vanish where the running one never does, and one infinity
//! beside one zero would make the result NaN. So each partial product keeps a count of the times it was scaled down.

use std::hint::select_unpredictable as select;
use std::marker::PhantomData;

use gpuarr_core::num_complex::Complex;

use super::folds::{Float, Fold, Number};

/// A row with fewer elements than this is multiplied in turn.
const LANES: usize = 64;

pub trait Factor: Number {
    type Real: Float;
    /// Sizes that are both between these have a normal product.
    const MODERATE: [Self::Real; 2];
    /// One of these powers of two makes any size moderate.
    const SCALES: [Self::Real; 2];
    fn size(self) -> Self::Real;
    fn scaled(self, by: Self::Real) -> Self;
    /// A real number gives `spare` as its second part, so that storing that changes nothing.
    fn parts(self, spare: Self::Real) -> [Self::Real; 2];
    fn of_parts(re: Self::Real, im: Self::Real) -> Self;
}

macro_rules! factors {
    ($($t:ident: $moderate:literal, $scale:literal;)+) => {$(
        impl Factor for $t {
            type Real = $t;
            const MODERATE: [$t; 2] = [two_to(-$moderate) as $t, two_to($moderate) as $t];
            const SCALES: [$t; 2] = [two_to($scale) as $t, two_to(-$scale) as $t];

            #[inline(always)]
            fn size(self) -> $t {
                self.abs()
            }

            #[inline(always)]
            fn scaled(self, by: $t) -> $t {
                self * by
            }

            #[inline(always)]
            fn parts(self, spare: $t) -> [$t; 2] {
                [self, spare]
            }

            #[inline(always)]
            fn of_parts(re: $t, _: $t) -> $t {
                re
            }
        }

        impl Factor for Complex<$t> {
            type Real = $t;
            const MODERATE: [$t; 2] = $t::MODERATE;
            const SCALES: [$t; 2] = $t::SCALES;

            #[inline(always)]
            fn size(self) -> $t {
                self.l1_norm()
            }

            #[inline(always)]
            fn scaled(self, by: $t) -> Self {
                self * by
            }

            #[inline(always)]
            fn parts(self, _: $t) -> [$t; 2] {
                [self.re, self.im]
            }

            #[inline(always)]
            fn of_parts(re: $t, im: $t) -> Self {
                Complex::new(re, im)
            }
        }
    )+};
}

factors! {
    f32: 60, 96;
    f64: 500, 600;
}

const fn two_to(power: i64) -> f64 {
    f64::from_bits(((1023 + power) as u64) << 52)
}

/// A moderate factor, and how many more times it was scaled down than up.
type Scaled<T> = (T, <T as Factor>::Real);

#[inline(always)]
fn moderated<T: Factor>(value: T, count: T::Real) -> Scaled<T> {
    let (zero, one) = (T::Real::ZERO, T::Real::ONE);
    let (is_small, is_large) = (value.size() < T::MODERATE[0], value.size() > T::MODERATE[1]);
    let by = select(is_small, T::SCALES[0], select(is_large, T::SCALES[1], one));
    (value.scaled(by), count + select(is_small, zero - one, select(is_large, one, zero)))
}

#[inline(always)]
fn joined<T: Factor>(a: Scaled<T>, b: Scaled<T>) -> Scaled<T> {
    moderated(a.0.times(b.0), a.1 + b.1)
}

#[inline(always)]
fn extended<T: Factor>(product: Scaled<T>, element: T) -> Scaled<T> {
    joined(product, moderated(element, T::Real::ZERO))
}

/// Three scalings take any moderate factor to zero or infinity.
#[inline(always)]
fn value<T: Factor>((mut factor, count): Scaled<T>) -> T {
    for undone in [0.0, 1.0, 2.0] {
        let by = select(count < (-undone).into(), T::SCALES[1], T::Real::ONE);
        factor = factor.scaled(select(count > undone.into(), T::SCALES[0], by));
    }
    factor
}

#[inline(always)]
fn product<T: Factor>(elements: &[T]) -> Scaled<T> {
    let (mut factors, mut counts) = ([T::ONE; LANES], [T::Real::ZERO; LANES]);
    let (whole, rest) = elements.as_chunks::<LANES>();
    let mut last = [T::ONE; LANES];
    last[..rest.len()].copy_from_slice(rest);
    for chunk in whole.iter().chain((!rest.is_empty()).then_some(&last)) {
        for lane in 0..LANES {
            (factors[lane], counts[lane]) = extended((factors[lane], counts[lane]), chunk[lane]);
        }
    }
    for half in [32, 16, 8, 4, 2, 1] {
        for lane in 0..half {
            let other = (factors[lane + half], counts[lane + half]);
            (factors[lane], counts[lane]) = joined((factors[lane], counts[lane]), other);
        }
    }
    (factors[0], counts[0])
}

/// Room for the product's value, then its factor's parts and its count.
/// Whole complex factors would keep the loops from vectorizing.
type State<T> = (T, <T as Factor>::Real, <T as Factor>::Real, <T as Factor>::Real);

#[inline(always)]
fn scaled<T: Factor>((_, re, im, count): State<T>) -> Scaled<T> {
    (T::of_parts(re, im), count)
}

#[inline(always)]
fn replaced<T: Factor>(own: State<T>, (factor, count): Scaled<T>) -> State<T> {
    let [re, im] = factor.parts(own.2);
    (own.0, re, im, count)
}

pub struct ScaledProduct<T>(PhantomData<T>);

impl<T: Factor> Fold for ScaledProduct<T> {
    type Element = T;
    type Result = T;
    type State = State<T>;
    const EMPTY: State<T> = (T::ONE, T::Real::ONE, T::Real::ZERO, T::Real::ZERO);
    const CONCLUDES: bool = true;

    #[inline(always)]
    fn row(row: &[T]) -> T {
        if row.len() < LANES { row.iter().copied().fold(T::ONE, T::times) } else { value(product(row)) }
    }

    #[inline(always)]
    fn absorb(own: State<T>, element: T, _: i64) -> State<T> {
        replaced(own, extended(scaled(own), element))
    }

    #[inline(always)]
    fn absorb_stretch(own: State<T>, elements: &[T], _: i64) -> State<T> {
        replaced(own, joined(scaled(own), product(elements)))
    }

    #[inline(always)]
    fn merge(own: State<T>, other: State<T>) -> State<T> {
        replaced(own, joined(scaled(own), scaled(other)))
    }

    #[inline(always)]
    fn conclude(own: State<T>) -> State<T> {
        (value(scaled(own)), own.1, own.2, own.3)
    }
}
