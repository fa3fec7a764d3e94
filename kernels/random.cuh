// Random words, and the two functions that turn uniforms into normals. The op table gives their ranges.
#include "types.cuh"

// Philox2x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
inline UInt64 philox(UInt64 counter, UInt64 seed) {
    constexpr UInt32 MULTIPLIER = 0xD256D193u;
    UInt32 low = counter, high = counter >> 32, key = seed;
#pragma unroll
    for (int round = 0; round < 10; ++round, key += 0x9E3779B9u) {
        // From a 64-bit product, the compiler makes an extra addition.
        const UInt32 product = low * MULTIPLIER;
        low = __umulhi(low, MULTIPLIER) ^ key ^ high;
        high = product;
    }
    return UInt64(high) << 32 | low;
}

inline DFloat radius(DFloat a) { return sqrt(-2 * log(a)); }

inline SFloat radius(SFloat a) {
    constexpr UInt32 ROOT_OF_HALF = 0x3f3504f3u, EXPONENT = 0xff800000u;
    constexpr SFloat TWICE_LN_2 = 1.3862943611198906;
    const Int32 power = (__float_as_uint(a) - ROOT_OF_HALF) & EXPONENT;
    // log(x) is 2 atanh((x - 1) / (x + 1)).
    const SFloat near_one = __uint_as_float(__float_as_uint(a) - power), ratio = __fdividef(1 - near_one, 1 + near_one);
    SFloat series = 4.0f / 9;
#pragma unroll
    for (int odd = 7; odd > 0; odd -= 2) series = fma(series, ratio * ratio, 4.0f / odd);
    const SFloat square = fma(SFloat(power), -TWICE_LN_2 * 0x1p-23f, ratio * series);
    return square * rsqrtf(square + 0x1p-100f);
}

// The coefficient of x to an odd power in the sine of x turns.
constexpr DFloat sine_term(int odd) {
    constexpr DFloat TAU = 6.283185307179586;
    return odd == 1 ? TAU : -sine_term(odd - 2) * TAU * TAU / (odd * (odd - 1));
}

template <int ODD, class T> T sine_series(T square) {
    constexpr T TERM = sine_term(ODD);
    if constexpr (ODD == (sizeof(T) == 4 ? 11 : 21)) {
        return TERM;
    } else {
        return fma(sine_series<ODD + 2>(square), square, TERM);
    }
}

template <class T> T cos_of_turns(T a) {
    const T turns = T(0.25) - fabs(a);
    return sine_series<1>(turns * turns) * turns;
}
