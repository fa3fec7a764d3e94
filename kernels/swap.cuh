// Exchanges two disjoint sets of units. The includer defines THREADS, BATCH, the places From and To, and their ranks.

extern "C" __global__ void __launch_bounds__(THREADS)
    run(From from, To to, Shape<RANK> from_shape, Shape<TO_RANK> to_shape, Index size) {
    const Index first = Index(blockIdx.x) * (THREADS * BATCH) + threadIdx.x;
    Unit *left[BATCH], *right[BATCH];
    Unit lefts[BATCH], rights[BATCH];
#pragma unroll
    for (int u = 0; u < BATCH; ++u) {
        const Index index = at_most(first + u * THREADS, size - 1);
        left[u] = from[from_shape.locate(index)], right[u] = to[to_shape.locate(index)];
        lefts[u] = *left[u], rights[u] = *right[u];
    }
#pragma unroll
    for (int u = 0; u < BATCH; ++u) {
        if (first + u * THREADS < size) *left[u] = rights[u], *right[u] = lefts[u];
    }
}
