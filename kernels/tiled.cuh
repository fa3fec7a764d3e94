// A loop with no reduction, some of whose operands run along the axis CROSS rather than AXIS. See nest.cuh.
//
// A block takes a square of SIDE by SIDE elements on those two axes, and an item is one element. Threads reach a
// crosswise operand at the mirror images of their places, so that neighbours in a warp are neighbours in its memory
// too, and trade its elements through shared memory.

// Calls visit(u, cursor, whether the cursor is inside the array) for each of a thread's places, or their mirror images.
template <bool MIRRORED, class Visit>
__forceinline__ void each_place(const Nest& nest, const At& corner, Visit visit) {
    constexpr int FAST = MIRRORED ? CROSS : AXIS, SLOW = MIRRORED ? AXIS : CROSS;
    const Index fast = corner.at[FAST] * SIDE + threadIdx.x % SIDE, slow = corner.at[SLOW] * SIDE + threadIdx.x / SIDE;
    const Index last_fast = nest.shape.axes[FAST].value - 1, last_slow = nest.shape.axes[SLOW].value - 1;
    At cursor = corner;
    cursor.at[FAST] = at_most(fast, last_fast);
#pragma unroll
    for (int u = 0; u < BATCH; ++u) {
        cursor.at[SLOW] = at_most(slow + u * LINES, last_slow);
        visit(u, cursor, (fast <= last_fast) & (slow + u * LINES <= last_slow));
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) run(const Arguments args, const Shape<RANK> squares) {
    __shared__ Square::Memory memory;
    const Nest& nest = args.nest;
    const At corner = squares.locate(blockIdx.x);
    Item items[BATCH];
    Square square = {&memory, false};

    each_place<true>(nest, corner, [&](int u, const At& at, bool) { load_crosswise(args, items[u], at, 1); });
    each_place<false>(nest, corner, [&](int u, const At& at, bool) { Pass<0>::load(args, items[u], at, 1); });
    turn_inputs(square, items);
    each_place<false>(nest, corner, [&](int u, const At&, bool inside) {
        Pass<0>().element(args, Row(), items[u], 0, inside, 0);
    });
    turn_outputs(square, items);
    each_place<false>(nest, corner, [&](int u, const At& at, bool inside) {
        if (inside) store(args, items[u], at, 1);
    });
    each_place<true>(nest, corner, [&](int u, const At& at, bool inside) {
        if (inside) store_crosswise(args, items[u], at, 1);
    });
}
