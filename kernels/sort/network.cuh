// Sorts rows that fit a warp, many to a block, with a bitonic network. Needs THREADS, ITEMS and what
// entries.cuh needs. Rows are padded to a power of two, and a thread holds ITEMS neighbouring entries in registers.
#include "sort/entries.cuh"

// A gap after every 32 entries keeps a thread's neighbours in other banks.
inline int padded(int at) { return at + at / WARP; }

template <int FLIP> void exchange_within(Entry (&items)[ITEMS]) {
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        if (FLIP < ITEMS && i < (i ^ FLIP)) order(items[i], items[(i ^ FLIP) % ITEMS]);
    }
}

// The steps that finish a merge, from DISTANCE down.
template <int DISTANCE> void settle(Entry (&items)[ITEMS]) {
    exchange_within<DISTANCE>(items);
    if constexpr (DISTANCE > 1) settle<DISTANCE / 2>(items);
}

template <int RUN> void sort_within(Entry (&items)[ITEMS], int width) {
    if (RUN > width) return;
    exchange_within<RUN - 1>(items);
    if constexpr (RUN > 2) settle<RUN / 4>(items);
    if constexpr (RUN < ITEMS) sort_within<2 * RUN>(items, width);
}

// Orders the items with those of the lane whose number differs in the bits of `flip`.
template <bool MIRRORED> void exchange_between(Entry (&items)[ITEMS], int flip) {
    Entry others[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++) others[i] = from_partner(items[MIRRORED ? ITEMS - 1 - i : i], flip);
    const bool upper = (lane() ^ flip) < lane();
#pragma unroll
    for (int i = 0; i < ITEMS; i++) items[i] = (others[i] < items[i]) != upper ? others[i] : items[i];
}

// Rows are padded to `1 << width_bits` entries. The result is of type `Position`, which for values is `Key`.
extern "C" __global__ void __launch_bounds__(THREADS)
    sort_network(const Key *from, Position *to, UInt64 rows, int len, int width_bits) {
    constexpr int ENTRIES = THREADS * ITEMS;
    __shared__ Entry room[ENTRIES + ENTRIES / WARP];

    const int width = 1 << width_bits;
    const UInt64 first_row = UInt64(blockIdx.x) * (ENTRIES >> width_bits);
    const int own_rows = least(rows - first_row, UInt64(ENTRIES));
    from += first_row * len;
    to += first_row * len;
#pragma unroll 8
    for (int i = 0; i < ITEMS; i++) {
        const int at = i * THREADS + threadIdx.x, row = at >> width_bits, place = at & (width - 1);
        fill(room[padded(at)], row < own_rows && place < len ? key_of(from[row * len + place]) : Key(~0ull), place);
    }
    __syncthreads();
    Entry items[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++) items[i] = room[padded(threadIdx.x * ITEMS) + i];

    sort_within<2>(items, width);
#pragma unroll 1
    for (int threads = 2; threads * ITEMS <= width; threads *= 2) {
        exchange_between<true>(items, threads - 1);
#pragma unroll 1
        for (int flip = threads / 4; flip > 0; flip /= 2) exchange_between<false>(items, flip);
        settle<ITEMS / 2>(items);
    }

#pragma unroll
    for (int i = 0; i < ITEMS; i++) room[padded(threadIdx.x * ITEMS) + i] = items[i];
    __syncthreads();
#pragma unroll 2
    for (int i = 0; i < ITEMS; i++) {
        const int at = i * THREADS + threadIdx.x, row = at >> width_bits, place = at & (width - 1);
        if (row < own_rows && place < len) to[row * len + place] = result(room[padded(at)]);
    }
}
