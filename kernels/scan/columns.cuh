// Scans planes of many columns: a thread walks one segment of one column. Needs THREADS and what running.cuh needs.
//
// Where there are several segments, they are totalled first, and the totals are scanned in the same way.
#include "scan/running.cuh"
#include "block.cuh"

// `totals` is [plane][segment][column], with one for each of the `walks`.
template <bool SCANS, class E>
void walk(const E *from, E *to, Total *totals, UInt64 walks, UInt64 len, UInt64 columns, UInt64 segments,
          UInt64 steps) {
    constexpr int TOGETHER = sizeof(Total) > 8 ? 2 : sizeof(E) > 4 ? 8 : 16;
    const UInt64 number = UInt64(blockIdx.x) * THREADS + threadIdx.x;
    if (number >= walks) return;
    const UInt64 row = number / columns, plane = row / segments, segment = row - plane * segments;
    UInt64 at = (plane * len + segment * steps - row) * columns + number;
    Total total = SCANS && segment > 0 ? totals[number - columns] : start();
#pragma unroll 1
    for (Int64 left = least(steps, len - segment * steps); left > 0; left -= TOGETHER, at += TOGETHER * columns) {
        const int count = least(left, Int64(TOGETHER));
        E elements[TOGETHER];
#pragma unroll
        for (int i = 0; i < TOGETHER; i++)
            if (i < count) elements[i] = from[at + i * columns];
#pragma unroll
        for (int i = 0; i < TOGETHER; i++) {
            if (i >= count) break;
            total = extend(total, elements[i]);
            if (SCANS) convert(total, to[at + i * columns]);
        }
    }
    if (!SCANS) totals[number] = total;
}

#define WALK(name, scans, E)                                                                                           \
    __launch_bounds__(THREADS) name(const E *from, E *to, Total *totals, UInt64 walks, UInt64 len, UInt64 columns,     \
                                    UInt64 segments, UInt64 steps) {                                                   \
        walk<scans>(from, to, totals, walks, len, columns, segments, steps);                                           \
    }

extern "C" __global__ void WALK(total_elements, false, T)
extern "C" __global__ void WALK(scan_elements, true, T)
extern "C" __global__ void WALK(total_totals, false, Total)
extern "C" __global__ void WALK(scan_totals, true, Total)
