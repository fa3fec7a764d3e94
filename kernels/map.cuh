// A loop with no reduction. See nest.cuh.

extern "C" __global__ void __launch_bounds__(THREADS) run(const Arguments args) {
    const Nest& nest = args.nest;
    const Index first = Index(blockIdx.x) * (THREADS * BATCH) + threadIdx.x;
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
