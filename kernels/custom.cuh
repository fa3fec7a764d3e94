// What the user's elementwise and reduction code can name. It lives in the namespace `user`, and defines there:
//   a map        void element(arguments..., Int64 i, Int64 n, outputs&...)
//   a reduction  the type Accumulator, with identity(), map(arguments..., Int64 i, Int64 n), combine(a, b) and
//                void finish(Accumulator a, row arguments..., Int64 n, outputs&...)
// Half floats are computed as SFloat.

// Unused names here would bury the user's own mistakes in warnings.
#pragma nv_diag_suppress 177, 550
#include "half.cuh"

#ifndef INFINITY
#define INFINITY __uint_as_float(0x7f800000u)
#define NAN __uint_as_float(0x7fc00000u)
#define M_PI 3.14159265358979323846
#endif

namespace user {

using ::Int8, ::Int16, ::Int32, ::Int64, ::UInt8, ::UInt16, ::UInt32, ::UInt64, ::SFloat, ::DFloat;
typedef bool Bit;

// An element of a raw array of half floats.
template <class Stored, Stored (*NARROW)(SFloat)> struct Half {
    Stored stored;

    Half() = default;
    Half(SFloat wide) : stored(NARROW(wide)) {}
    operator SFloat() const { return widen(stored); }
};
typedef Half<::HFloat, to_HFloat> HFloat;
typedef Half<::BFloat, to_BFloat> BFloat;

// Its functions are friends, so that they hide none of CUDA's, and take real numbers too.
template <class T> struct alignas(2 * sizeof(T)) Complex {
    T re, im;

    Complex() = default;
    Complex(T re, T im = 0) : re(re), im(im) {}
    Complex(::Complex<T> stored) : re(stored.re), im(stored.im) {}
    template <class U> Complex(Complex<U> other) : re(other.re), im(other.im) {}
    operator ::Complex<T>() const { return {re, im}; }

    Complex& operator+=(Complex b) { return *this = *this + b; }
    Complex& operator-=(Complex b) { return *this = *this - b; }
    Complex& operator*=(Complex b) { return *this = *this * b; }
    Complex& operator/=(Complex b) { return *this = *this / b; }
    friend Complex operator-(Complex a) { return {-a.re, -a.im}; }
    friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
    friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
    friend Complex operator*(Complex a, Complex b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
    friend Complex operator/(Complex a, Complex b) {
        // Scaled, so that the divisor's square does not overflow.
        const T scale = fmax(fabs(b.re), fabs(b.im));
        const Complex unit = {b.re / scale, b.im / scale}, product = a * conj(unit);
        return {product.re / norm(unit) / scale, product.im / norm(unit) / scale};
    }
    friend bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
    friend bool operator!=(Complex a, Complex b) { return !(a == b); }
    friend Complex conj(Complex a) { return {a.re, -a.im}; }
    friend T norm(Complex a) { return a.re * a.re + a.im * a.im; }
    friend T abs(Complex a) { return hypot(a.re, a.im); }
    friend T arg(Complex a) { return atan2(a.im, a.re); }
    friend Complex exp(Complex a) { return {T(::exp(a.re) * cos(a.im)), T(::exp(a.re) * sin(a.im))}; }
};
typedef Complex<SFloat> SComplex;
typedef Complex<DFloat> DComplex;

// A whole array, in row-major order.
template <class T> struct Raw {
    T* elements;
    Int64 count;

    Raw(UInt64 address, Int64 count) : elements(reinterpret_cast<T*>(address)), count(count) {}
    operator T*() const { return elements; }
    Int64 size() const { return count; }
};

}
