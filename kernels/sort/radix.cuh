// Sorts long rows a byte at a time, from the lowest, reading and writing each key once per pass.
// Needs THREADS, ITEMS, `Count` (with two bits to spare), `Position` and what keys.cuh needs.
//
// One kernel counts the digits of every pass. In a pass, each tile posts its own counts, orders its keys in shared
// memory, and learns where they go by adding up earlier tiles' counts until it meets one that knows its running total.
#include "sort/keys.cuh"

constexpr int DIGITS = 256;
constexpr int PASSES = sizeof(Key);
constexpr int WARPS = THREADS / WARP;
// Blocks that a multiprocessor must have registers for.
constexpr int BLOCKS = 3;
constexpr int TILE = THREADS * ITEMS;

inline UInt32 digit_of(Key key, int pass) {
    constexpr UInt32 ZEROS_ABOVE = 0x4440;
    return __byte_perm(UInt32(PASSES > 4 && pass >= 4 ? UInt64(key) >> 32 : key), 0, ZEROS_ABOVE | pass % 4);
}

// `totals` is [row][pass][digit] and starts as zeros. `pieces` blocks share a row.
extern "C" __global__ void __launch_bounds__(THREADS)
    count_digits(const Key *from, Count *totals, UInt64 len, UInt32 pieces) {
    // Lanes count in different copies, so that equal digits seldom meet.
    constexpr int COPIES = PASSES > 4 ? 4 : 8, TOGETHER = 16;
    __shared__ UInt32 counts[PASSES * DIGITS * COPIES];
#pragma unroll 1
    for (int at = threadIdx.x; at < PASSES * DIGITS * COPIES; at += THREADS) counts[at] = 0;
    __syncthreads();

    const UInt64 row = blockIdx.x / pieces, stride = UInt64(pieces) * TOGETHER * THREADS;
#pragma unroll 1
    for (UInt64 first = UInt64(blockIdx.x % pieces) * TOGETHER * THREADS + threadIdx.x; first < len; first += stride) {
        const int left = least(len - first, UInt64(TOGETHER * THREADS));
        Key bits[TOGETHER];
#pragma unroll
        for (int i = 0; i < TOGETHER; i++)
            if (i * THREADS < left) bits[i] = (from + row * len + first)[i * THREADS];
#pragma unroll
        for (int i = 0; i < TOGETHER; i++) {
            if (i * THREADS >= left) break;
#pragma unroll
            for (int pass = 0; pass < PASSES; pass++)
                atomicAdd(&counts[(pass * DIGITS + digit_of(key_of(bits[i]), pass)) * COPIES + lane() % COPIES], 1u);
        }
    }
    __syncthreads();
#pragma unroll 1
    for (int at = threadIdx.x; at < PASSES * DIGITS; at += THREADS) {
        Count count = 0;
        for (int copy = 0; copy < COPIES; copy++) count += counts[at * COPIES + (copy + lane()) % COPIES];
        if (count != 0) atomicAdd(&totals[row * PASSES * DIGITS + at], count);
    }
}

// A notice is a count above two bits that say what it is. These advance with each turn, so what the last pass left
// reads as NOTHING, and the board is cleared only once.
enum Posted { NOTHING, OWN_COUNT, RUNNING_TOTAL };

inline void post(Count *notice, int turn, Posted kind, Count count) {
    *(volatile Count *)notice = count << 2 | (2 * turn + kind) % 4;
}

// The keys with this notice's digit in the `tile` tiles before it, and all with lower digits.
inline Count look_back(const Count *notice, int turn, int tile) {
    constexpr int WINDOW = 4;
    Count sum = 0;
    for (;;) {
        Count seen[WINDOW];
#pragma unroll
        for (int i = 0; i < WINDOW; i++) seen[i] = *(const volatile Count *)(notice - least(i + 1, tile) * DIGITS);
#pragma unroll
        for (int i = 0; i < WINDOW; i++) {
            const UInt32 kind = (UInt32(seen[i]) - 2 * turn) % 4;
            if (kind == NOTHING) break;
            sum += seen[i] >> 2;
            if (kind == RUNNING_TOTAL) return sum;
            notice -= DIGITS;
            tile--;
        }
    }
}

// The lanes whose digit has the same `bit`. From C, the compiler makes twice as many instructions of this.
inline UInt32 agreeing(UInt32 digit, UInt32 bit) {
    UInt32 lanes;
    asm volatile("{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
                 "vote.sync.ballot.b32 %0, set, 0xffffffff; @!set not.b32 %0, %0; }"
                 : "=r"(lanes)
                 : "r"(digit), "r"(bit));
    return lanes;
}

// The lanes that hold the same digit. Eight votes are quicker than the match instruction.
inline UInt32 peers_of(UInt32 digit) {
    UInt32 peers = WHOLE_WARP;
#pragma unroll
    for (UInt32 bit = 1; bit < DIGITS; bit *= 4) {
        const UInt32 low = agreeing(digit, bit), high = agreeing(digit, 2 * bit);
        asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(peers) : "r"(low), "r"(high)); // the AND of all three
    }
    return peers;
}

// `tiles` blocks share a row. The first pass reads elements and the last writes them, or only positions.
// `turn` counts the passes that have run, since unsigned values may skip the lowest.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    sort_pass(const Key *from, Key *to, const Position *from_positions, Position *to_positions, const Count *totals,
              Count *notices, UInt32 *tickets, UInt64 len, UInt32 tiles, int pass, int turn) {
    __shared__ Key ordered[TILE];
    __shared__ Position ordered_positions[POSITIONS ? TILE : 1];
    __shared__ UInt32 places[WARPS][DIGITS];
    __shared__ Count shifts[DIGITS], warp_sums[2][WARPS];
    // Read again after the count, so that the compiler does not keep every digit in a register until it is ranked.
    __shared__ volatile int same_pass;

#pragma unroll
    for (int i = 0; i < DIGITS / WARP; i++) places[warp()][i * WARP + lane()] = 0;
    if (threadIdx.x == 0) same_pass = pass;
    const UInt32 number = take_ticket(tickets), tile = number % tiles;
    const UInt64 row = number / tiles, origin = UInt64(tile) * TILE;
    const int count = least(len - origin, UInt64(TILE)), first = warp() * WARP * ITEMS + lane();

    // The highest key pads the last tile, and ends up behind its keys.
    Key keys[ITEMS];
    from += row * len + origin + first;
    if (count == TILE) {
#pragma unroll
        for (int i = 0; i < ITEMS; i++) keys[i] = from[i * WARP];
    } else {
        const Key padding = pass == 0 ? decode(Key(~0ull)) : Key(~0ull);
#pragma unroll
        for (int i = 0; i < ITEMS; i++) keys[i] = first + i * WARP < count ? from[i * WARP] : padding;
    }
    if (pass == 0) {
#pragma unroll
        for (int i = 0; i < ITEMS; i++) keys[i] = POSITIONS && first + i * WARP >= count ? Key(~0ull) : key_of(keys[i]);
    }
    Position positions[ITEMS];
    if (POSITIONS) {
        from_positions += row * len + origin + first;
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            positions[i] = pass > 0 && first + i * WARP < count ? from_positions[i * WARP] : origin + first + i * WARP;
    }
#pragma unroll
    for (int i = 0; i < ITEMS; i++) atomicAdd(&places[warp()][digit_of(keys[i], pass)], 1u);
    __syncthreads();

    // One thread looks after each digit. It turns the warps' counts into the places where their keys start.
    const int digit = threadIdx.x;
    Count *const notice = notices + UInt64(number) * DIGITS + digit;
    Count own = 0, before = 0;
    if (digit < DIGITS) {
#pragma unroll
        for (int other = 0; other < WARPS; other++) own += places[other][digit];
        if (tile > 0) post(notice, turn, OWN_COUNT, own);
    }
    if (tile == 0) {
        before = sum_before(digit < DIGITS ? totals[(row * PASSES + pass) * DIGITS + digit] : 0, warp_sums[1]);
        if (digit < DIGITS) post(notice, turn, RUNNING_TOTAL, before + own);
    }
    const UInt32 digit_start = sum_before(own, warp_sums[0]);
    if (digit < DIGITS) {
        UInt32 place = digit_start;
#pragma unroll
        for (int other = 0; other < WARPS; other++) {
            const UInt32 found = places[other][digit];
            places[other][digit] = place;
            place += found;
        }
    }
    __syncthreads();

    pass = same_pass;
    if (!POSITIONS && pass == 0 && count == TILE) {
        // Nothing is in order yet, so equal digits may take their places in any order.
#pragma unroll
        for (int i = 0; i < ITEMS; i++) ordered[atomicAdd(&places[warp()][digit_of(keys[i], 0)], 1u)] = keys[i];
    } else {
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            UInt32 &next = places[warp()][digit_of(keys[i], pass)];
            const UInt32 peers = peers_of(digit_of(keys[i], pass)), place = next + __popc(peers & lanes_below());
            __syncwarp();
            if (peers <= (lanes_below() << 1 | 1)) next = place + 1;
            __syncwarp();
            ordered[place] = keys[i];
            if (POSITIONS) ordered_positions[place] = positions[i];
        }
    }
    if (digit < DIGITS) {
        if (tile > 0) {
            before = look_back(notice, turn, tile);
            post(notice, turn, RUNNING_TOTAL, before + own);
        }
        shifts[digit] = before - digit_start;
    }
    __syncthreads();

    const bool last = pass == PASSES - 1;
    to += row * len;
    to_positions += row * len;
#pragma unroll 8
    for (int at = threadIdx.x; at < count; at += THREADS) {
        const Key key = ordered[at];
        const Count place = shifts[digit_of(key, pass)] + at;
        if (POSITIONS) to_positions[place] = ordered_positions[at];
        if (!POSITIONS || !last) to[place] = last ? decode(key) : key;
    }
}
