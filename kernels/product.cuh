// The product of floats or complex numbers, as a reduction like those of reducers.cuh. R is the type of T's parts.
//
// The product of some of a row's elements can overflow or vanish where the running one never does, and one infinity
// beside one zero would make the result NaN. So each partial product keeps a count of the times it was scaled down.
#include "types.cuh"

template <class T, class R> struct ScaledProduct {
    // Two sizes between 1 / MODERATE and MODERATE have a normal product. SCALE or its reciprocal takes any size there.
    static constexpr R MODERATE = sizeof(R) == 4 ? 0x1p60 : 0x1p500, SCALE = sizeof(R) == 4 ? 0x1p96 : 0x1p600;
    struct Partial {
        T factor;
        R count;
    };
    Partial total = {{1}, 0};

    static R size(R x) { return fabs(x); }
    static R size(Complex<R> z) { return fmax(fabs(z.re), fabs(z.im)); }
    static R scaled(R x, R by) { return x * by; }
    static Complex<R> scaled(Complex<R> z, R by) { return {z.re * by, z.im * by}; }
    static Partial moderated(T x, R count) {
        const bool is_small = size(x) < 1 / MODERATE, is_large = size(x) > MODERATE;
        return {scaled(x, is_small ? +SCALE : is_large ? 1 / SCALE : 1), count + (is_small ? -1 : is_large ? R(1) : 0)};
    }

    void add(T x, Index) { total = merge(total, moderated(x, 0)); }
    void fold() {}
    Partial partial() const { return total; }
    static Partial merge(Partial a, Partial b) { return moderated(a.factor * b.factor, a.count + b.count); }
    // Three scalings take any moderate factor to zero or infinity.
    static T result(Partial all) {
#pragma unroll
        for (int undone = 0; undone < 3; ++undone) {
            all.factor = scaled(all.factor, all.count > undone ? +SCALE : all.count < -undone ? 1 / SCALE : 1);
        }
        return all.factor;
    }
};
