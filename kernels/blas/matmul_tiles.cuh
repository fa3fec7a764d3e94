// Wrapping products of integer matrices, a tile for each block. Needs SIDE, and what matmul.cuh needs.
#include "blas/matmul.cuh"

constexpr int DEPTH = 16;
// A thread computes a square of this many rows and columns.
constexpr int OWN = 4;
static_assert(SIDE * SIDE == THREADS * OWN * OWN, "the threads cover a tile");

// The extra pack in each row spreads transposed writes over the banks.
typedef Pack<Sum, OWN> Panel[DEPTH][SIDE / OWN + 1];

// Neighbouring threads read along whichever axis is contiguous.
inline void load(Panel &panel, const Operand &operand, const T *corner, int width, int depth) {
#pragma unroll
    for (int i = 0; i < SIDE * DEPTH / THREADS; i++) {
        const int at = i * THREADS + threadIdx.x;
        const int place = operand.inner == 1 ? at / DEPTH : at % SIDE;
        const int step = operand.inner == 1 ? at % DEPTH : at / SIDE;
        const bool inside = place < width && step < depth;
        panel[step][place / OWN].at[place % OWN] = inside ? corner[place * operand.outer + step * operand.inner] : 0;
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) multiply_tiles(Product p) {
    __shared__ Panel left, right;
    const UInt32 across = (p.n + SIDE - 1) / SIDE, down = (p.m + SIDE - 1) / SIDE, matrix = blockIdx.x / across / down;
    const UInt64 top = UInt64(blockIdx.x / across % down) * SIDE, side = UInt64(blockIdx.x % across) * SIDE;
    const int height = least(p.m - top, UInt64(SIDE)), width = least(p.n - side, UInt64(SIDE));
    const int band = threadIdx.x / (SIDE / OWN), strip = threadIdx.x % (SIDE / OWN);
    const T *const rows = p.left.elements + matrix * p.left.pitch + top * p.left.outer;
    const T *const columns = p.right.elements + matrix * p.right.pitch + side * p.right.outer;

    Sum sums[OWN][OWN] = {};
    const UInt64 end = least((blockIdx.y + 1) * p.stretch, p.k);
    for (UInt64 first = blockIdx.y * p.stretch; first < end; first += DEPTH) {
        const int depth = least(end - first, UInt64(DEPTH));
        load(left, p.left, rows + first * p.left.inner, height, depth);
        load(right, p.right, columns + first * p.right.inner, width, depth);
        __syncthreads();
#pragma unroll 4
        for (int step = 0; step < DEPTH; step++) {
            const Pack<Sum, OWN> a = left[step][band], b = right[step][strip];
#pragma unroll
            for (int i = 0; i < OWN * OWN; i++) sums[i / OWN][i % OWN] += a.at[i / OWN] * b.at[i % OWN];
        }
        __syncthreads();
    }
    T *const to = p.to + ((blockIdx.y * p.batch + matrix) * p.m + top) * p.n + side;
#pragma unroll
    for (int i = 0; i < OWN * OWN; i++) {
        const int row = band * OWN + i / OWN, column = strip * OWN + i % OWN;
        if (row < height && column < width) to[row * p.n + column] = T(sums[i / OWN][i % OWN]);
    }
}
