// A loop with no reduction. See nest.cuh.
//
// blockIdx.x picks a stretch of the loop, and the other two a block within it. Blocks that start together are thus at
// the same place in each stretch.

extern "C" __global__ void __launch_bounds__(THREADS) run(const Arguments args) {
    const Nest& nest = args.nest;
    const UInt32 block = (blockIdx.x * gridDim.z + blockIdx.z) * gridDim.y + blockIdx.y;
    const Index first = Index(block) * (THREADS * BATCH) + threadIdx.x;
    At cursors[BATCH];
    Item items[BATCH];
#pragma unroll
    for (int u = 0; u < BATCH; ++u) {
        cursors[u] = nest.shape.locate(at_most(first + u * THREADS, nest.kept - 1));
        Pass<0>::load(args, items[u], cursors[u], nest.count(cursors[u]));
    }
#pragma unroll
    for (int u = 0; u < BATCH; ++u) {
#pragma unroll
        for (int j = 0; j < WIDTH; ++j) {
            const bool counts = (first + u * THREADS < nest.kept) & (j < nest.count(cursors[u]));
            Pass<0>().element(args, Row(), items[u], j, counts, 0);
        }
    }
#pragma unroll
    for (int u = 0; u < BATCH; ++u) {
        if (first + u * THREADS < nest.kept) store(args, items[u], cursors[u], nest.count(cursors[u]));
    }
}
