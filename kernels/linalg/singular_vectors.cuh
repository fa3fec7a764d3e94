// Brings a batch of square U and V, all column-major, into the form of a plan's outputs. Needs T.

template <class R> R conjugate(R x) { return x; }

template <class R> Complex<R> conjugate(Complex<R> z) { return {z.re, -z.im}; }

// Copies the first `kept` elements of each m by m U, and writes the adjoint of each n by n V. `kept` is at least n * n.
extern "C" __global__ void place_singular_vectors(const T* square_u, const T* v, T* u, T* vh, UInt64 m, UInt64 n,
                                                  UInt64 kept, UInt64 count) {
    UInt64 index = UInt64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index >= count) return;
    UInt64 matrix = index / kept, element = index % kept;
    u[index] = square_u[matrix * m * m + element];
    if (element < n * n) vh[matrix * n * n + element] = conjugate(v[matrix * n * n + element % n * n + element / n]);
}
