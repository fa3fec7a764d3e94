// A copy through tiles of shared memory, read in the source's order and written in the destination's.
// The includer defines RANK, THREADS, BATCH, and the places From and To.
//
// A tile's length on each axis is a power of two, so a unit's number in it is made of one field of bits per axis. The
// two orders differ only in where the fields lie. That serves short axes, batches and several swapped axes alike.

struct Side {
    // The length of the axis, and of a tile on it.
    Index len, tile;
    // Where the axis's field starts in each order.
    Index read_shift, write_shift;
};

struct Tiling {
    // In tiles.
    Shape<RANK> shape;
    Side sides[RANK];
};

// Spreads any 32 numbers that differ in neighbouring bits over the banks. It is additive over disjoint bits.
constexpr UInt32 padded(UInt32 number) { return number + (number >> 5) + (number >> 10); }

struct Spot {
    Cursor<RANK> cursor;
    // The unit's number in the order of writing.
    UInt32 number;
};

template <bool READING> Spot spot(const Tiling& tiling, UInt32 number) {
    Spot spot = {{}, READING ? 0 : number};
#pragma unroll
    for (int axis = 0; axis < RANK; ++axis) {
        const Side& side = tiling.sides[axis];
        spot.cursor.at[axis] = number >> (READING ? side.read_shift : side.write_shift) & (side.tile - 1);
        if (READING) spot.number += spot.cursor.at[axis] << side.write_shift;
    }
    return spot;
}

// Calls visit(u, cursor, slot in shared memory, whether the cursor is inside the array) for each of a thread's units.
template <bool READING, class Visit> void each_unit(const Tiling& tiling, Visit visit) {
    const Cursor<RANK> tile = tiling.shape.locate(blockIdx.x);
    const Spot own = spot<READING>(tiling, threadIdx.x);
    // Loads must all be on their way at once. Stores need not, and the kernel compiles sooner.
#pragma unroll(READING ? BATCH : 2)
    for (int u = 0; u < BATCH; ++u) {
        // The same for all threads, so it is computed once per warp.
        Spot step = spot<READING>(tiling, u * THREADS);
        bool inside = true;
#pragma unroll
        for (int axis = 0; axis < RANK; ++axis) {
            step.cursor.at[axis] += tile.at[axis] * tiling.sides[axis].tile + own.cursor.at[axis];
            inside &= step.cursor.at[axis] < tiling.sides[axis].len;
        }
        visit(u, step.cursor, padded(own.number) + padded(step.number), inside);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) run(From from, To to, Tiling tiling) {
    __shared__ Unit tile[padded(THREADS * BATCH)];
    Unit units[BATCH] = {};
    UInt32 slots[BATCH];
    each_unit<true>(tiling, [&](int u, const Cursor<RANK>& cursor, UInt32 slot, bool inside) {
        if (inside) units[u] = *from[cursor];
        slots[u] = slot;
    });
#pragma unroll
    for (int u = 0; u < BATCH; ++u) tile[slots[u]] = units[u];
    __syncthreads();
    each_unit<false>(tiling, [&](int, const Cursor<RANK>& cursor, UInt32 slot, bool inside) {
        const Unit unit = tile[slot];
        if (inside) *to[cursor] = unit;
    });
}
