// Scans planes of a few columns in one pass. Needs THREADS, STEPS, MOST_COLUMNS and what running.cuh needs.
//
// A tile is whole planes or a stretch of one, and is scanned in shared memory, where a thread takes STEPS steps of one
// column. STEPS is odd, which spreads the threads over the banks.
#include "scan/running.cuh"
#include "scan/board.cuh"

constexpr int PACKED = 16 / sizeof(T);
// Blocks that a multiprocessor must have registers for: as many as its shared memory holds, if the totals are small.
constexpr int BLOCKS = sizeof(Total) <= 8 ? 6 : 3;
// The steps that a loop repeats in its text. More of a long one would only take longer to compile.
constexpr int UNROLLED = sizeof(Total) <= 8 ? 4 : 1;

template <class E> void copy_units(E *to, const E *from, int count) {
    constexpr int TOGETHER = 8;
#pragma unroll 1
    for (int first = threadIdx.x; first < count; first += TOGETHER * THREADS) {
        E units[TOGETHER] = {};
#pragma unroll
        for (int i = 0; i < TOGETHER; i++)
            if (first + i * THREADS < count) units[i] = from[first + i * THREADS];
#pragma unroll
        for (int i = 0; i < TOGETHER; i++)
            if (first + i * THREADS < count) to[first + i * THREADS] = units[i];
    }
}

inline int skew(const T *address) { return UInt64(address) / sizeof(T) % PACKED; }

inline void copy_tile(T *to, const T *from, int count) {
    if (skew(to) != skew(from)) return copy_units(to, from, count);
    const int head = least(count, (PACKED - skew(from)) % PACKED), packs = (count - head) / PACKED;
    const int loose = int(threadIdx.x) < head ? threadIdx.x : threadIdx.x + packs * PACKED;
    T element;
    if (loose < count) element = from[loose];
    copy_units((Pack<UInt32, 4> *)(to + head), (const Pack<UInt32, 4> *)(from + head), packs);
    if (loose < count) to[loose] = element;
}

// `tiles` cover each plane, or else `tile_steps` is a multiple of `len`. `all_steps` counts those of every plane.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    scan_tiles(const T *from, T *to, Notice *notices, UInt32 *tickets, UInt64 all_steps, UInt64 len, int columns,
               UInt32 tiles, int tile_steps) {
    __shared__ Pack<T, PACKED> room[THREADS * STEPS / PACKED + 1];
    __shared__ Total partials[2][THREADS], parts[MOST_LEVELS * MOST_COLUMNS];

    const UInt32 number = tiles > 1 ? take_ticket(tickets) : blockIdx.x, group = number / tiles, tile = number % tiles;
    const UInt64 group_steps = tiles > 1 ? len : tile_steps;
    const UInt64 origin = group * group_steps + UInt64(tile) * tile_steps;
    const int steps = least(least((group + 1) * group_steps, all_steps) - origin, UInt64(tile_steps));
    T *const elements = (T *)room + skew(from + origin * columns);
    copy_tile(elements, from + origin * columns, steps * columns);
    __syncthreads();

    const int chunk = threadIdx.x / columns, column = threadIdx.x % columns, period = tiles > 1 ? tile_steps : len;
    const int first = chunk * STEPS, end = least(first + STEPS, steps), last_chunk = (steps - 1) / STEPS;
    const int plane_start = (end - 1) / period * period;
    Total total = start();
#pragma unroll UNROLLED
    for (int step = most(first, plane_start); step < end; step++)
        total = extend(total, elements[step * columns + column]);

    int side = 0;
    partials[side][threadIdx.x] = total;
    __syncthreads();
#pragma unroll 1
    for (int distance = 1; distance <= least(last_chunk, period / STEPS + 1); distance *= 2) {
        if (chunk - distance >= plane_start / STEPS)
            total = join(partials[side][threadIdx.x - distance * columns], total);
        partials[side ^= 1][threadIdx.x] = total;
        __syncthreads();
    }
    total = first % period == 0 ? start() : partials[side][threadIdx.x - columns];

    if (tiles > 1) {
        const int levels = Board{notices, tiles, tile}.levels();
#pragma unroll 1
        for (int part = warp(); part < levels * columns; part += THREADS / WARP) {
            const Board board = {notices + (UInt64(group) * columns + part % columns) * 2 * tiles, tiles, tile};
            const Total found = board.part(part / columns, partials[side][last_chunk * columns + part % columns]);
            if (lane() == 0) parts[part] = found;
        }
        __syncthreads();
#pragma unroll 1
        for (int level = 0; level < levels; level++) total = join(parts[level * columns + column], total);
    }

    int step = first;
#pragma unroll 1
    for (int plane_end = (first / period + 1) * period; step < end; plane_end += period, total = start()) {
#pragma unroll UNROLLED
        for (; step < least(plane_end, end); step++) {
            T &element = elements[step * columns + column];
            total = extend(total, element);
            convert(total, element);
        }
    }
    __syncthreads();
    copy_tile(to + origin * columns, elements, steps * columns);
}
