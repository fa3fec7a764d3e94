// Sorts rows that fit a block, several at a time, with a bitonic network. Needs THREADS, ITEMS, `Position` and what
// keys.cuh needs. Rows are padded to a power of two, and a thread holds ITEMS neighbouring entries in registers.
#include "ordered/keys.cuh"

// A key, above its position if that is wanted. No two entries of a row are then equal, which makes the sort stable.
template <int BYTES> struct Entries {
    typedef UInt32 Type;
};
template <> struct Entries<8> {
    typedef UInt64 Type;
};
struct WideEntry {
    UInt32 position, low, high;
};
template <> struct Entries<12> {
    typedef WideEntry Type;
};
typedef Entries<sizeof(Key) < 4 ? 4 : sizeof(Key) + 4 * POSITIONS>::Type Entry;

inline bool operator<(WideEntry a, WideEntry b) {
    const UInt64 first = UInt64(a.high) << 32 | a.low, second = UInt64(b.high) << 32 | b.low;
    return first < second || (first == second && a.position < b.position);
}

constexpr int POSITION_BITS = POSITIONS ? 16 : 0;
template <class E> void fill(E &entry, Key key, UInt32 at) { entry = E(key) << POSITION_BITS | (POSITIONS ? at : 0); }
inline void fill(WideEntry &entry, UInt64 key, UInt32 at) { entry = {at, UInt32(key), UInt32(key >> 32)}; }
template <class E> Position result(E entry) { return POSITIONS ? UInt16(entry) : decode(Key(entry)); }
inline Position result(WideEntry entry) { return entry.position; }

// A gap after every 32 entries keeps a thread's neighbours in other banks.
inline int padded(int at) { return at + at / WARP; }

template <int FLIP> void exchange_within(Entry (&items)[ITEMS]) {
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        if (FLIP >= ITEMS || (i ^ FLIP) < i) continue;
        const Entry a = items[i], b = items[(i ^ FLIP) % ITEMS];
        items[i] = b < a ? b : a;
        items[(i ^ FLIP) % ITEMS] = b < a ? a : b;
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

// Orders the items with those of the thread whose number differs in the bits of `flip`.
template <bool MIRRORED> void exchange_between(Entry (&items)[ITEMS], Entry *room, int flip) {
    const int partner = threadIdx.x ^ flip;
    Entry others[ITEMS];
    if (flip < WARP) {
#pragma unroll
        for (int i = 0; i < ITEMS; i++) others[i] = from_partner(items[MIRRORED ? ITEMS - 1 - i : i], flip);
    } else {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ITEMS; i++) room[i * THREADS + threadIdx.x] = items[i];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ITEMS; i++) others[i] = room[(MIRRORED ? ITEMS - 1 - i : i) * THREADS + partner];
    }
    const bool upper = partner < int(threadIdx.x);
#pragma unroll
    for (int i = 0; i < ITEMS; i++) items[i] = (others[i] < items[i]) != upper ? others[i] : items[i];
}

// Rows are padded to `1 << width_bits` entries. The result is of type `Position`, which for values is `Key`.
extern "C" __global__ void __launch_bounds__(THREADS)
    sort_block(const Key *from, Position *to, UInt64 rows, int len, int width_bits) {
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
        exchange_between<true>(items, room, threads - 1);
#pragma unroll 1
        for (int flip = threads / 4; flip > 0; flip /= 2) exchange_between<false>(items, room, flip);
        settle<ITEMS / 2>(items);
    }

    __syncthreads();
#pragma unroll
    for (int i = 0; i < ITEMS; i++) room[padded(threadIdx.x * ITEMS) + i] = items[i];
    __syncthreads();
#pragma unroll 4
    for (int i = 0; i < ITEMS; i++) {
        const int at = i * THREADS + threadIdx.x, row = at >> width_bits, place = at & (width - 1);
        if (row < own_rows && place < len) to[row * len + place] = result(room[padded(at)]);
    }
}
