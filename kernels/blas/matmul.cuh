// Products of thin or tiny matrices. Needs THREADS, `T`, `Sum` (what products are added up in) and HALF.
//
// The inner axis is cut into stretches, one for each `blockIdx.y`. Each gives a whole result of its own, for
// `add_stretches` to add up.
#include "half.cuh"
#include "block.cuh"

#if HALF
inline Sum term(T element) { return widen(element); }
inline void store(HFloat &to, Sum sum) { to = to_HFloat(sum); }
inline void store(BFloat &to, Sum sum) { to = to_BFloat(sum); }
#else
inline Sum term(T element) { return element; }
inline void store(T &to, Sum sum) { to = T(sum); }
#endif

// Strides are in elements: between matrices, along the result's axis, and along the inner one.
struct Operand {
    const T *elements;
    UInt64 pitch, outer, inner;
};

struct Product {
    Operand left, right;
    UInt64 batch, m, k, n, stretch;
    T *to;
};

// The sum over each group of `1 << lane_bits` lanes.
inline Sum group_sum(Sum sum, int lane_bits) {
    for (int flip = 1; flip < 1 << lane_bits; flip *= 2) sum = sum + from_partner(sum, flip);
    return sum;
}

// A group of lanes computes one element.
extern "C" __global__ void __launch_bounds__(THREADS) multiply_dots(Product p, int lane_bits) {
    const UInt64 element = (UInt64(blockIdx.x) * blockDim.x + threadIdx.x) >> lane_bits, size = p.batch * p.m * p.n;
    const int member = lane() % (1 << lane_bits);
    Sum sum = {};
    if (element < size) {
        const UInt64 line = element / p.n, matrix = line / p.m, end = least((blockIdx.y + 1) * p.stretch, p.k);
        const T *const row = p.left.elements + matrix * p.left.pitch + (line - matrix * p.m) * p.left.outer;
        const T *const column = p.right.elements + matrix * p.right.pitch + (element - line * p.n) * p.right.outer;
#pragma unroll 4
        for (UInt64 at = blockIdx.y * p.stretch + member; at < end; at += 1 << lane_bits)
            sum = sum + term(row[at * p.left.inner]) * term(column[at * p.right.inner]);
    }
    sum = group_sum(sum, lane_bits);
    if (element < size && member == 0) store(p.to[blockIdx.y * size + element], sum);
}

extern "C" __global__ void __launch_bounds__(THREADS)
    add_stretches(const T *partials, T *to, UInt64 size, UInt64 stretches, int lane_bits) {
    const UInt64 element = (UInt64(blockIdx.x) * THREADS + threadIdx.x) >> lane_bits;
    const int member = lane() % (1 << lane_bits);
    const UInt32 count = element < size ? stretches : 0;
    Sum sum = {};
#pragma unroll 16
    for (UInt32 at = member; at < count; at += 1 << lane_bits) sum = sum + term(partials[at * size + element]);
    sum = group_sum(sum, lane_bits);
    if (element < size && member == 0) store(to[element], sum);
}
