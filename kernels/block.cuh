// What the threads of a block do together.
#include "types.cuh"

template <class T> T least(T a, T b) { return b < a ? b : a; }
template <class T> T most(T a, T b) { return a < b ? b : a; }

inline int lane() { return threadIdx.x % WARP; }
inline int warp() { return threadIdx.x / WARP; }
inline UInt32 lanes_below() { return (1u << lane()) - 1; }

// A value of any type as 32-bit words.
template <class V> union Words {
    static constexpr int COUNT = sizeof(V) / 4;
    V value;
    UInt32 at[COUNT];
};

// The value of the lane whose number differs in the bits of `flip`.
template <class V> V from_partner(V value, int flip) {
    Words<V> words = {value};
#pragma unroll
    for (int i = 0; i < Words<V>::COUNT; i++) words.at[i] = __shfl_xor_sync(WHOLE_WARP, words.at[i], flip);
    return words.value;
}

// Numbers the blocks in the order in which they start, so that a block only ever waits for ones that are running.
inline UInt32 take_ticket(UInt32 *tickets) {
    __shared__ UInt32 ticket;
    if (threadIdx.x == 0) ticket = atomicInc(tickets, gridDim.x - 1);
    __syncthreads();
    return ticket;
}

// The sum of `own` over the threads before this one. `warp_sums` is shared, and has room for every warp.
template <class N> N sum_before(N own, N *warp_sums) {
    N sum = own;
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
        const N earlier = __shfl_up_sync(WHOLE_WARP, sum, distance);
        if (lane() >= distance) sum += earlier;
    }
    if (lane() == WARP - 1) warp_sums[warp()] = sum;
    __syncthreads();
#pragma unroll 4
    for (int other = 0; other < warp(); other++) sum += warp_sums[other];
    return sum - own;
}
