// A copy whose destination may repeat: the last write wins. The includer defines RANK, THREADS, the places From and To,
// and CONTESTED, with a bit for each axis along which an element can come again.
//
// An entrant is a position on the contested axes. `claim` leaves the last entrant for each address in a hash table that
// is at most half full, and `run` copies what belongs to those.

struct Contest {
    // Each slot is 0, or 1 more than an entrant's number. Once taken, it keeps to entrants with one address.
    Index* slots;
    Index mask, entrants;
    // Length 1 on the other axes.
    Shape<RANK> shape;

    Index first_slot(const Unit* address) const {
        UInt64 bits = reinterpret_cast<UInt64>(address) * 0x9E3779B97F4A7C15ull;
        bits = (bits ^ bits >> 32) * 0x9E3779B97F4A7C15ull;
        return (bits ^ bits >> 32) & mask;
    }
};

extern "C" __global__ void __launch_bounds__(THREADS) claim(From, To to, Contest contest, Shape<RANK>, Index) {
    const Index entrant = Index(blockIdx.x) * THREADS + threadIdx.x;
    if (entrant >= contest.entrants) return;
    const Unit* address = to[contest.shape.locate(entrant)];
    for (Index slot = contest.first_slot(address);; slot = (slot + 1) & contest.mask) {
        const Index holder = atomicCAS(contest.slots + slot, Index(0), entrant + 1);
        if (holder == 0) return;
        if (to[contest.shape.locate(holder - 1)] == address) {
            if (holder <= entrant) atomicMax(contest.slots + slot, entrant + 1);
            return;
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    run(From from, To to, Contest contest, Shape<RANK> shape, Index size) {
    const Index index = Index(blockIdx.x) * THREADS + threadIdx.x;
    if (index >= size) return;
    const Cursor<RANK> cursor = shape.locate(index);
    const Unit unit = *from[cursor];
    Cursor<RANK> position = {};
    Index entrant = 0;
#pragma unroll
    for (int axis = 0; axis < RANK; ++axis) {
        if (CONTESTED >> axis & 1) {
            position.at[axis] = cursor.at[axis];
            entrant = entrant * shape.axes[axis].value + cursor.at[axis];
        }
    }
    for (Index slot = contest.first_slot(to[position]); contest.slots[slot] != 0; slot = (slot + 1) & contest.mask) {
        if (contest.slots[slot] == entrant + 1) {
            *to[cursor] = unit;
            return;
        }
    }
}
