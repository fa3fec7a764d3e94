// Philox2x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
#include "types.cuh"

inline UInt64 philox(UInt64 counter, UInt64 seed) {
    UInt32 low = counter, high = counter >> 32, key = seed;
#pragma unroll
    for (int round = 0; round < 10; ++round, key += 0x9E3779B9u) {
        const UInt64 product = UInt64(low) * 0xD256D193u;
        low = UInt32(product >> 32) ^ key ^ high;
        high = product;
    }
    return UInt64(high) << 32 | low;
}
