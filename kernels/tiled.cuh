// A loop with no reduction, some of whose operands run along the axis CROSS rather than AXIS. See nest.cuh.
//
// A block takes a square of SIDE by SIDE cells on those two axes, and a cell is WIDTH by WIDTH elements. Threads reach
// a crosswise operand at the mirror images of their places, so that neighbours in a warp are neighbours in its memory
// too, and trade its elements through shared memory. Its packs lie along CROSS.

// Calls visit(u, cursor, whether the cursor is inside the array) for each of a thread's places, or their mirror images.
template <bool MIRRORED, class Visit>
__forceinline__ void each_place(const Nest& nest, const At& corner, Visit visit) {
    constexpr int FAST = MIRRORED ? CROSS : AXIS, SLOW = MIRRORED ? AXIS : CROSS;
    const Index fast = corner.at[FAST] * SIDE + threadIdx.x % SIDE, slow = corner.at[SLOW] * SIDE + threadIdx.x / SIDE;
    const auto last_cell = [&](int axis) { return nest.shape.axes[axis].value / (axis == CROSS ? WIDTH : 1) - 1; };
    const Index last_fast = last_cell(FAST), last_slow = last_cell(SLOW);
    At cursor = corner;
    cursor.at[FAST] = at_most(fast, last_fast);
#pragma unroll
    for (int u = 0; u < HELD; ++u) {
        const Index cell = slow + u / WIDTH * LINES;
        cursor.at[SLOW] = at_most(cell, last_slow) * WIDTH + u % WIDTH;
        visit(u, cursor, (fast <= last_fast) & (cell <= last_slow));
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) run(const Arguments args, const Shape<RANK> squares) {
    __shared__ Square::Memory memory;
    const Nest& nest = args.nest;
    const At corner = squares.locate(blockIdx.x);
    Item items[HELD];
    Square square = {&memory, false};

    each_place<true>(nest, corner, [&](int u, const At& at, bool) { load_crosswise(args, items[u], at, WIDTH); });
    each_place<false>(nest, corner, [&](int u, const At& at, bool) { Pass<0>::load(args, items[u], at, WIDTH); });
    turn_inputs(square, items);
    each_place<false>(nest, corner, [&](int u, const At&, bool inside) {
#pragma unroll
        for (int j = 0; j < WIDTH; ++j) Pass<0>().element(args, Row(), items[u], j, inside, 0);
    });
    turn_outputs(square, items);
    each_place<false>(nest, corner, [&](int u, const At& at, bool inside) {
        if (inside) store(args, items[u], at, WIDTH);
    });
    each_place<true>(nest, corner, [&](int u, const At& at, bool inside) {
        if (inside) store_crosswise(args, items[u], at, WIDTH);
    });
}
