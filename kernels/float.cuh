// Conversions and decompositions of floats, defined for every argument.
#include "types.cuh"

// The conversion instructions saturate.
inline Int64 saturated(SFloat a) { return __float2ll_rz(a); }
inline Int64 saturated(DFloat a) { return __double2ll_rz(a); }
inline UInt64 saturated_unsigned(SFloat a) { return __float2ull_rz(a); }
inline UInt64 saturated_unsigned(DFloat a) { return __double2ull_rz(a); }

template <class T> Int64 to_Int64(T a) { return a != a ? 0 : saturated(a); }
template <class T> UInt64 to_UInt64(T a) { return a > 0 ? saturated_unsigned(a) : to_Int64(a); }

template <class T> T scale_by_power_of_two(T a, T b) {
    // Enough to take any float to zero or infinity.
    constexpr T FARTHEST = 4096;
    return ldexp(a, b != b ? 0 : int(fmin(fmax(b, -FARTHEST), FARTHEST)));
}

template <class T> T frexp_mantissa(T a) {
    int exponent;
    return frexp(a, &exponent);
}

template <class T> T frexp_exponent(T a) {
    int exponent;
    frexp(a, &exponent);
    return isfinite(a) ? exponent : 0;
}
