// LU with partial pivoting, and its solves, for column-major matrices that fit in a thread's registers.
// The includer defines T, SIDE, PACKED, and for the solve TRANSPOSED and CONJUGATED. Every loop is unrolled.

template <class R> R magnitude(R x) { return fabs(x); }
template <class R> R magnitude(Complex<R> z) { return fabs(z.re) + fabs(z.im); }

template <class R> R as_used(R x) { return x; }
template <class R> Complex<R> as_used(Complex<R> z) { return {z.re, CONJUGATED ? -z.im : z.im}; }

template <class R> Complex<R> operator-(Complex<R> a, Complex<R> b) { return {a.re - b.re, a.im - b.im}; }

// Smith's method, which squares nothing.
template <class R> Complex<R> operator/(Complex<R> a, Complex<R> b) {
    if (fabs(b.re) < fabs(b.im)) a = {a.im, -a.re}, b = {b.im, -b.re};
    const R ratio = b.im / b.re, scale = b.re + b.im * ratio;
    return {(a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale};
}

// Exchanges two elements of a column. Registers cannot be indexed by `other`, so each is tried.
__forceinline__ void exchange(T (&column)[SIDE], int row, int other) {
#pragma unroll
    for (int i = 0; i < SIDE; ++i) {
        const T own = column[row], theirs = column[i];
        if (i == other) column[row] = theirs, column[i] = own;
    }
}

// A column in memory, whose elements move PACKED at a time.
template <class E> struct Column {
    Pack<E, PACKED> packs[SIDE / PACKED];

    __forceinline__ void read(E (&column)[SIDE]) const {
        const Column copy = *this;
#pragma unroll
        for (int i = 0; i < SIDE; ++i) column[i] = copy.packs[i / PACKED].at[i % PACKED];
    }
    __forceinline__ void write(const E (&column)[SIDE]) {
        Column copy;
#pragma unroll
        for (int i = 0; i < SIDE; ++i) copy.packs[i / PACKED].at[i % PACKED] = column[i];
        *this = copy;
    }
};

// A thread takes a matrix.
extern "C" __global__ void factor(
    const Column<T>* from, Column<T>* to, Column<Int32>* pivots, Int32* statuses, UInt64 count) {
    const UInt64 matrix = UInt64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (matrix >= count) return;
    T a[SIDE][SIDE];
#pragma unroll
    for (int j = 0; j < SIDE; ++j) from[matrix * SIDE + j].read(a[j]);
    Int32 rows[SIDE], status = 0;
#pragma unroll
    for (int step = 0; step < SIDE; ++step) {
        int pivot = step;
        auto largest = magnitude(a[step][step]);
#pragma unroll
        for (int i = step + 1; i < SIDE; ++i) {
            if (magnitude(a[step][i]) > largest) largest = magnitude(a[step][i]), pivot = i;
        }
        rows[step] = pivot + 1;
        if (largest == 0 && status == 0) status = step + 1;
#pragma unroll
        for (int j = 0; j < SIDE; ++j) exchange(a[j], step, pivot);
#pragma unroll
        for (int i = step + 1; i < SIDE; ++i) {
            if (largest != 0) a[step][i] = a[step][i] / a[step][step];
#pragma unroll
            for (int j = step + 1; j < SIDE; ++j) a[j][i] = a[j][i] - a[step][i] * a[j][step];
        }
    }
    statuses[matrix] = status;
    pivots[matrix].write(rows);
#pragma unroll
    for (int j = 0; j < SIDE; ++j) to[matrix * SIDE + j].write(a[j]);
}

// A thread takes a right-hand side, of which each matrix has `columns`.
extern "C" __global__ void solve(
    const T* factors, const Column<T>* from, const Int32* pivots, Column<T>* to, UInt64 columns, UInt64 count) {
    const UInt64 column = UInt64(blockIdx.x) * blockDim.x + threadIdx.x, matrix = column / columns;
    if (column >= count) return;
    const auto a = [&](int i, int j) {
        return as_used(factors[matrix * SIDE * SIDE + (TRANSPOSED ? i * SIDE + j : j * SIDE + i)]);
    };
    T x[SIDE];
    from[column].read(x);
#pragma unroll
    for (int i = 0; i < SIDE; ++i) {
        if (!TRANSPOSED) exchange(x, i, pivots[matrix * SIDE + i] - 1);
    }
    // The diagonal belongs to U, which a transposed system meets first.
#pragma unroll
    for (int i = 0; i < SIDE; ++i) {
#pragma unroll
        for (int j = 0; j < i; ++j) x[i] = x[i] - a(i, j) * x[j];
        if (TRANSPOSED) x[i] = x[i] / a(i, i);
    }
#pragma unroll
    for (int i = SIDE - 1; i >= 0; --i) {
#pragma unroll
        for (int j = i + 1; j < SIDE; ++j) x[i] = x[i] - a(i, j) * x[j];
        if (!TRANSPOSED) x[i] = x[i] / a(i, i);
    }
#pragma unroll
    for (int i = SIDE - 1; i >= 0; --i) {
        if (TRANSPOSED) exchange(x, i, pivots[matrix * SIDE + i] - 1);
    }
    to[column].write(x);
}
