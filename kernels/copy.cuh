// A copy in the order of its destination. The includer defines RANK, THREADS, BATCH, and the places From and To.

extern "C" __global__ void __launch_bounds__(THREADS) run(From from, To to, Shape<RANK> shape, Index size) {
    const Index first = Index(blockIdx.x) * (THREADS * BATCH) + threadIdx.x;
    Unit units[BATCH];
    Unit* targets[BATCH];
#pragma unroll
    for (int u = 0; u < BATCH; ++u) {
        const Cursor<RANK> cursor = shape.locate(at_most(first + u * THREADS, size - 1));
        units[u] = *from[cursor];
        targets[u] = to[cursor];
    }
#pragma unroll
    for (int u = 0; u < BATCH; ++u) {
        if (first + u * THREADS < size) *targets[u] = units[u];
    }
}
