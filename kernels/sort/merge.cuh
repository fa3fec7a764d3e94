// Sorts rows that fit in shared memory, one to a block, by merging. Needs THREADS, ITEMS and what entries.cuh needs.
//
// Each thread sorts ITEMS entries in its registers. Then runs merge in pairs: a thread finds by bisection where its
// ITEMS of the result begin in the two runs, and takes them one by one. ITEMS is 1 more than a power of two, which
// spreads the threads over the banks.
#include "sort/entries.cuh"

// Batcher's merge exchange, with the names that Knuth gives its counters.
template <int P, int Q, int R, int D> void sort_own(Entry (&items)[ITEMS]) {
#pragma unroll
    for (int i = 0; i + D < ITEMS; i++) {
        if ((i & P) == R) order(items[i], items[i + D]);
    }
    if constexpr (Q > P) {
        sort_own<P, Q / 2, P, Q - P>(items);
    } else if constexpr (P > 1) {
        sort_own<P / 2, ITEMS - 1, 0, P / 2>(items);
    }
}

// What is left of a run.
struct Run {
    int next, end;

    // Past the end, an entry that is below no other.
    Entry head(const Entry *room) const {
        Entry entry;
        fill(entry, Key(~0ull), 0xffff);
        if (next < end) entry = room[next];
        return entry;
    }
};

// The entries from `own` on, once the neighbouring runs at `first` and `second` are merged.
inline void merge(Entry (&items)[ITEMS], const Entry *room, int first, int second, int end, int own) {
    const int mirror = own + second - 1;
    int low = most(first, own - (end - second)), high = least(own, second);
#pragma unroll 1
    while (low < high) {
        const int middle = (low + high) / 2;
        if (room[mirror - middle] < room[middle]) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    // `taken` is the run that gave the last entry.
    Run taken = {low, second}, other = {mirror + 1 - low, end};
    Entry waiting = other.head(room);
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const Entry head = taken.head(room);
        const bool changes = waiting < head;
        const Run last = taken;
        items[i] = changes ? waiting : head, waiting = changes ? head : waiting;
        taken = changes ? other : last, other = changes ? last : other;
        taken.next++;
    }
}

// A block has a thread for every ITEMS entries, and shared memory for all of theirs.
extern "C" __global__ void __launch_bounds__(THREADS) sort_merge(const Key *from, Position *to, int len) {
    extern __shared__ Entry room[];
    const int own = threadIdx.x * ITEMS, all = blockDim.x * ITEMS;
    from += UInt64(blockIdx.x) * len;
    to += UInt64(blockIdx.x) * len;
    Entry items[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const int at = i * blockDim.x + threadIdx.x;
        const Key key = key_of(from[least(at, len - 1)]);
        fill(items[i], at < len ? key : Key(~0ull), at);
    }
    sort_own<ITEMS - 1, ITEMS - 1, 0, ITEMS - 1>(items);
#pragma unroll 1
    for (int threads = 1;; threads *= 2) {
#pragma unroll
        for (int i = 0; i < ITEMS; i++) room[own + i] = items[i];
        __syncthreads();
        if (threads >= blockDim.x) break;
        const int first = (threadIdx.x & -2 * threads) * ITEMS, run = threads * ITEMS;
        merge(items, room, first, least(first + run, all), least(first + 2 * run, all), own);
        __syncthreads();
    }
#pragma unroll 2
    for (int at = threadIdx.x; at < len; at += blockDim.x) to[at] = result(room[at]);
}
