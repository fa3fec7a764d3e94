// Integer arithmetic that wraps and never traps.
#include "types.cuh"

// The unsigned type to compute in: overflow of a signed one is undefined, and narrow ones are promoted to int.
template <int BYTES> struct Wrapping {
    typedef UInt32 Type;
};
template <> struct Wrapping<8> {
    typedef UInt64 Type;
};
template <class T> typename Wrapping<sizeof(T)>::Type wrapping(T a) { return a; }

template <class T> T wrapping_add(T a, T b) { return T(wrapping(a) + wrapping(b)); }
template <class T> T wrapping_sub(T a, T b) { return T(wrapping(a) - wrapping(b)); }
template <class T> T wrapping_mul(T a, T b) { return T(wrapping(a) * wrapping(b)); }

template <class T> bool is_minus_one(T a) { return T(-1) < T(1) && a == T(-1); }

template <class T> T integer_divide(T a, T b) {
    if constexpr (sizeof(T) <= 2) {
        // The half keeps the quotient further from a whole number than a rough float division errs.
        return b == 0 ? T(0) : T(Int32(__fdividef(SFloat(Int32(a)) + (Int32(a) < 0 ? -0.5f : 0.5f), Int32(b))));
    } else {
        return b == 0 ? T(0) : is_minus_one(b) ? wrapping_sub(T(0), a) : T(a / b);
    }
}

template <class T> T integer_remainder(T a, T b) {
    return b == 0 ? T(0) : wrapping_sub(a, wrapping_mul(integer_divide(a, b), b));
}

template <class T> T integer_power(T base, T exponent) {
    if (exponent < T(1) && exponent != 0) return base == 1 || is_minus_one(base) ? (exponent & 1 ? base : T(1)) : T(0);
    T power = 1;
    for (auto bits = wrapping(exponent); bits != 0; bits >>= 1) {
        if (bits & 1) power = wrapping_mul(power, base);
        base = wrapping_mul(base, base);
    }
    return power;
}

template <class T> T shift_left(T a, T count) {
    return wrapping(count) < 8 * sizeof(T) ? T(wrapping(a) << count) : T(0);
}

template <class T> T shift_right(T a, T count) {
    return wrapping(count) < 8 * sizeof(T) ? T(a >> count) : T(a >> (8 * sizeof(T) - 1) >> 1);
}
