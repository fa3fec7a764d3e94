// Searches of a sorted table. Needs THREADS, TOGETHER (values for each thread), `T`, `Result`, `Position`, and which of
// MEMBER, HEIGHT and EQUALS (whether equal entries come before a value) hold.
#include "block.cuh"

// A NaN comes after every number.
inline bool precedes(T entry, T value) {
    return EQUALS ? entry <= value || value != value : entry == entry && !(entry >= value);
}

inline T height(const T *sorted, const T *heights, T value, UInt64 low, UInt64 high) {
    if (value != value) return value;
    if (low == high || sorted[low] == value || heights[low] == heights[high]) return heights[low];
    const T slope = (heights[high] - heights[low]) / (sorted[high] - sorted[low]);
    const T from_low = slope * (value - sorted[low]) + heights[low];
    return from_low == from_low ? from_low : slope * (value - sorted[high]) + heights[high];
}

// Every search takes the same steps, so a thread's reads for several values overlap.
extern "C" __global__ void __launch_bounds__(THREADS)
    search(const T *__restrict__ sorted, const T *__restrict__ heights, const T *__restrict__ values,
           Result *__restrict__ to, UInt64 entries, UInt64 len) {
    const UInt64 first = UInt64(blockIdx.x) * TOGETHER * THREADS + threadIdx.x;
    T own[TOGETHER];
    Position starts[TOGETHER] = {};
#pragma unroll
    for (int i = 0; i < TOGETHER; i++) own[i] = values[least(first + i * THREADS, len - 1)];
    for (Position left = entries; left > 1; left -= left / 2) {
#pragma unroll
        for (int i = 0; i < TOGETHER; i++) starts[i] += precedes(sorted[starts[i] + left / 2], own[i]) ? left / 2 : 0;
    }
#pragma unroll
    for (int i = 0; i < TOGETHER; i++) {
        const Position count = starts[i] + precedes(sorted[starts[i]], own[i]);
        const Position next = least(count, Position(entries - 1));
        if (first + i * THREADS >= len) return;
        if (HEIGHT) to[first + i * THREADS] = height(sorted, heights, own[i], count - (count > 0), next);
        else to[first + i * THREADS] = MEMBER ? sorted[next] == own[i] : count;
    }
}
