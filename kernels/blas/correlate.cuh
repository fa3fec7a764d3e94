// Sliding sums of products. Needs THREADS, `T`, FLOATS, TILED, and EACH: the neighbouring results that a thread keeps
// in registers, which is odd so that the threads of a warp read different banks.
#include "block.cuh"

constexpr int TILE = THREADS * EACH;
// This many products are summed apart before they join the total, so that a float total does not stall.
constexpr int RUN = 16 * EACH;

struct Job {
    const T *signal, *weights;
    T *to;
    Int64 len, taps, span, pieces, lead, count, size;
};

inline T plus_product(T sum, T a, T b) {
#if FLOATS
    return sizeof(T) == 4 ? T(fmaf(a, b, sum)) : T(fma(DFloat(a), DFloat(b), DFloat(sum)));
#else
    return sum + a * b;
#endif
}

// A row, and those taps of one piece that reach it from some result in `start..start + results`.
struct Line {
    const T *row;
    Int64 shift, first, end;

    Line(const Job &job, Int64 line, Int64 start, int results) {
        const Int64 piece = line % job.pieces;
        row = job.signal + line / job.pieces * job.len;
        shift = start - job.lead;
        first = most(piece * job.span, 1 - results - shift);
        end = least(least((piece + 1) * job.span, job.taps), job.len - shift);
    }
};

inline T one_result(const Job &job, Int64 number, Int64 at) {
    const Line line(job, number, at, 1);
    T total = 0;
#pragma unroll 1
    for (Int64 start = line.first; start < line.end; start += RUN) {
        T sum = 0;
#pragma unroll(TILED ? 1 : 4)
        for (Int64 tap = start; tap < least(line.end, start + RUN); tap++) {
            sum = plus_product(sum, job.weights[tap], line.row[line.shift + tap]);
        }
        total += sum;
    }
    return total;
}

#if !TILED
extern "C" __global__ void __launch_bounds__(THREADS) correlate(Job job) {
    const Int64 at = Int64(blockIdx.x) * THREADS + threadIdx.x;
    if (at < job.size) job.to[at] = one_result(job, at / job.count, at % job.count);
}
#else
extern "C" __global__ void __launch_bounds__(THREADS) correlate(Job job, UInt32 tiles) {
    __shared__ T elements[TILE + RUN], weights[RUN];
    const Int64 number = blockIdx.x / tiles, start = Int64(blockIdx.x % tiles) * TILE;
    const Line line(job, number, start, TILE);
    T totals[EACH] = {};
#pragma unroll 1
    for (Int64 first = line.first; first < line.end; first += RUN) {
        const int taps = least(line.end - first, Int64(RUN));
        const auto element = [&](int at) {
            const Int64 position = line.shift + first + at;
            return UInt64(position) < UInt64(job.len) ? line.row[position] : T(0);
        };
#pragma unroll
        for (int i = 0; i < EACH; i++) elements[i * THREADS + threadIdx.x] = element(i * THREADS + threadIdx.x);
#pragma unroll 1
        for (int at = threadIdx.x; at < taps; at += THREADS) {
            elements[TILE + at] = element(TILE + at);
            weights[at] = job.weights[first + at];
        }
        __syncthreads();

        // The window is a ring: each tap replaces the element that the next one no longer needs.
        const T *own = elements + threadIdx.x * EACH;
        T window[EACH], sums[EACH] = {};
#pragma unroll
        for (int i = 0; i < EACH; i++) window[i] = own[i];
        const auto add_tap = [&](int tap, int turn) {
            const T weight = weights[tap + turn];
#pragma unroll
            for (int i = 0; i < EACH; i++) sums[i] = plus_product(sums[i], weight, window[(turn + i) % EACH]);
            window[turn] = own[tap + turn + EACH];
        };
        int tap = 0;
#pragma unroll 1
        for (; tap + EACH <= taps; tap += EACH) {
#pragma unroll
            for (int turn = 0; turn < EACH; turn++) add_tap(tap, turn);
        }
#pragma unroll
        for (int turn = 0; turn < EACH - 1; turn++) {
            if (tap + turn >= taps) break;
            add_tap(tap, turn);
        }
#pragma unroll
        for (int i = 0; i < EACH; i++) totals[i] += sums[i];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < EACH; i++) elements[threadIdx.x * EACH + i] = totals[i];
    __syncthreads();

    // The zeros beyond the row stand for terms that are left out, which is wrong only if a weight is not finite.
    const bool overhangs = line.shift + line.first < 0 || line.shift + line.end + TILE > job.len;
    const int results = least(job.count - start, Int64(TILE));
    T *to = job.to + number * job.count + start;
#pragma unroll 1
    for (int at = threadIdx.x; at < results; at += THREADS) {
        const T total = elements[at];
        to[at] = overhangs && total != total ? one_result(job, number, start + at) : total;
    }
}
#endif
