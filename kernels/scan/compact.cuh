// Lists the positions of a mask's wanted bytes in one pass. Needs THREADS and `Position`. A thread takes 64 bytes.
#include "types.cuh"

typedef UInt64 Total;
inline Total start() { return 0; }
inline Total join(Total a, Total b) { return a + b; }

#include "scan/board.cuh"

constexpr int SPAN = 64;

// A bit for each wanted byte of the span at `first`. Only the bytes from `begin` to `end` belong to the mask.
inline UInt64 wanted_bits(const Bit *bytes, UInt64 first, UInt64 begin, UInt64 end, Bit wanted) {
    UInt64 bits = 0;
    if (first < begin || first + SPAN > end) {
#pragma unroll 4
        for (UInt64 at = most(first, begin); at < least(first + SPAN, end); at++)
            bits |= UInt64(bytes[at] == wanted) << (at - first);
        return bits;
    }
    const auto words = *(const Pack<UInt32, SPAN / 4> *)(bytes + first);
    // The product gathers the lowest bit of each byte in its top four bits.
#pragma unroll
    for (int i = 0; i < SPAN / 4; i++) bits |= UInt64(words.at[i] * 0x10204080u >> 28) << 4 * i;
    return wanted ? bits : ~bits;
}

// `bytes` is aligned for vectors, and the mask starts `begin` bytes after it.
extern "C" __global__ void __launch_bounds__(THREADS)
    compact(const Bit *bytes, Position *to, Notice *notices, UInt32 *tickets, UInt64 begin, UInt64 end, UInt64 count,
            Bit wanted) {
    __shared__ UInt32 warp_sums[THREADS / WARP];
    __shared__ Total parts[MOST_LEVELS];

    const Board board = {notices, gridDim.x, take_ticket(tickets)};
    const UInt64 first = (UInt64(board.tile) * THREADS + threadIdx.x) * SPAN;
    const UInt64 bits = wanted_bits(bytes, first, begin, end, wanted);
    const UInt32 before = sum_before(UInt32(__popcll(bits)), warp_sums);

    if (warp() < board.levels()) {
        UInt32 own = 0;
        for (int other = 0; other < THREADS / WARP; other++) own += warp_sums[other];
        const Total part = board.part(warp(), own);
        if (lane() == 0) parts[warp()] = part;
    }
    __syncthreads();
    UInt64 base = 0;
#pragma unroll 1
    for (int level = 0; level < board.levels(); level++) base += parts[level];
    const UInt32 room = least(count - least(base, count), UInt64(THREADS * SPAN));

    // The warp writes each thread's positions together, so that they go to neighbouring addresses.
    const Position origin = first - lane() * SPAN - begin + lane();
    for (UInt32 owners = __ballot_sync(WHOLE_WARP, bits != 0); owners != 0; owners &= owners - 1) {
        const int owner = __ffs(owners) - 1;
        const UInt64 owned = __shfl_sync(WHOLE_WARP, bits, owner);
        UInt32 place = __shfl_sync(WHOLE_WARP, before, owner);
#pragma unroll
        for (int half = 0; half < SPAN; half += WARP) {
            const UInt32 word = UInt32(owned >> half), mine = place + __popc(word & lanes_below());
            if (word >> lane() & 1 && mine < room) (to + base)[mine] = origin + owner * SPAN + half;
            place += __popc(word);
        }
    }
}
