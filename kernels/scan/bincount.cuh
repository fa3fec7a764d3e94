// Histograms by integer atomics, whose order cannot matter. Needs THREADS, ROOM (bytes of shared memory), `Index`, `T`
// (the result's type), WEIGHTED, and LIMBS, which is 0 unless the weights are floats.
//
// Float weights take three kernels. One finds the highest exponent in each bin, the next adds the weights as
// fixed-point numbers below it, LIMBS integers of `limb_bits` each, and the last rounds the sums.
#include "block.cuh"

struct Job {
    const Index *values;
    const T *weights;
    UInt64 rows, len, bins;
    // With `copies` of its row's histogram in shared memory, `pieces` blocks share a row. With none, all share all.
    UInt32 pieces, copies;
    int limb_bits;
};

// Additions to shared memory are native only in 32 bits.
inline void add(UInt32 *cell, UInt32 amount, bool) { atomicAdd(cell, amount); }
inline void add(UInt64 *cell, UInt64 amount, bool shared) {
    if (!shared) return void(atomicAdd(cell, amount));
    const UInt32 low = UInt32(amount), high = UInt32(amount >> 32) + (atomicAdd((UInt32 *)cell, low) > ~low);
    if (high != 0) atomicAdd((UInt32 *)cell + 1, high);
}

// Calls `visit(weight, bin, put)` for every element, where `put(part, amount)` adds to one of the bin's PARTS cells,
// or raises it to `amount` if HIGHEST.
template <int PARTS, bool HIGHEST, class Cell, class Visit> void tally(const Job &job, Cell *cells, Visit visit) {
    constexpr int TOGETHER = LIMBS > 0 ? 4 : 8;
    __shared__ Cell room[ROOM / sizeof(Cell)];
    const bool shared = job.copies > 0;
    const auto merge = [](Cell *cell, Cell amount, bool shared) {
        if (!HIGHEST) return add(cell, amount, shared);
        if (*(volatile Cell *)cell < amount) atomicMax(cell, amount);
    };
    const UInt32 used = shared ? job.bins * PARTS : 0;
    for (UInt32 at = threadIdx.x; at < used * job.copies; at += THREADS) room[at] = 0;
    __syncthreads();

    const UInt64 row = blockIdx.x / job.pieces, end = shared ? (row + 1) * job.len : job.rows * job.len;
    const UInt64 stride = UInt64(job.pieces) * TOGETHER * THREADS;
    UInt64 first = row * job.len + UInt64(blockIdx.x % job.pieces) * TOGETHER * THREADS + threadIdx.x;
    for (; first < end; first += stride) {
        const int left = least(end - first, UInt64(TOGETHER * THREADS));
        Index values[TOGETHER];
        T weights[TOGETHER];
#pragma unroll
        for (int i = 0; i < TOGETHER; i++) {
            values[i] = i * THREADS < left ? job.values[first + i * THREADS] : Index(~0ull);
            weights[i] = WEIGHTED && i * THREADS < left ? job.weights[first + i * THREADS] : T(1);
        }
#pragma unroll
        for (int i = 0; i < TOGETHER; i++) {
            if (i * THREADS >= left || values[i] >= job.bins) continue;
            const UInt64 bin = (shared || job.rows == 1 ? row : (first + i * THREADS) / job.len) * job.bins + values[i];
            visit(weights[i], bin, [&](int part, Cell amount) {
                const UInt32 cell = UInt32(values[i]) * PARTS + part;
                if (shared) merge(&room[cell * job.copies + (lane() & (job.copies - 1))], amount, true);
                else merge(&cells[bin * PARTS + part], amount, false);
            });
        }
    }
    __syncthreads();
    for (UInt32 at = threadIdx.x; at < used; at += THREADS) {
        Cell total = 0;
#pragma unroll 1
        for (UInt32 copy = 0; copy < job.copies; copy++) {
            const Cell found = room[at * job.copies + ((copy + lane()) & (job.copies - 1))];
            total = HIGHEST ? most(total, found) : total + found;
        }
        if (total != 0) merge(&cells[row * used + at], total, false);
    }
}

#if LIMBS == 0
extern "C" __global__ void __launch_bounds__(THREADS) add_integers(T *to, Job job) {
    tally<1, false>(job, to, [](T weight, UInt64, auto put) { put(0, weight); });
}
#else
constexpr UInt32 NOT_FINITE = 2047;

inline UInt32 exponent_field(DFloat x) { return UInt32(__double_as_longlong(x) >> 52) & NOT_FINITE; }

// The power of two that brings every weight of a bin below 1.
inline int scale(UInt32 exponent) { return 1022 - int(exponent); }

inline DFloat two_to(int power) { return __longlong_as_double(Int64(1023 + power) << 52); }

inline DFloat times_two_to(DFloat x, int power) { return x * two_to(power / 2) * two_to(power - power / 2); }

extern "C" __global__ void __launch_bounds__(THREADS) find_exponents(UInt32 *exponents, Job job) {
    tally<1, true>(job, exponents, [](T weight, UInt64, auto put) { put(0, exponent_field(weight)); });
}

// A bin that holds an infinity or NaN counts instead those that are not minus, and not plus, infinity.
extern "C" __global__ void __launch_bounds__(THREADS) add_limbs(const UInt32 *exponents, UInt64 *limbs, Job job) {
    const DFloat base = two_to(job.limb_bits);
    tally<LIMBS, false>(job, limbs, [=](DFloat weight, UInt64 bin, auto put) {
        const UInt32 exponent = exponents[bin];
        const bool special = exponent_field(weight) == NOT_FINITE;
        DFloat rest = exponent == NOT_FINITE ? 0 : times_two_to(weight, scale(exponent));
#pragma unroll 1
        for (int limb = 0; limb < LIMBS; limb++) {
            const DFloat whole = rint(rest * base);
            rest = rest * base - whole;
            const Int64 amount = !special ? Int64(whole) : limb == 0 ? !(weight < 0) : !(weight > 0);
            if (amount != 0) put(limb, amount);
        }
    });
}

extern "C" __global__ void __launch_bounds__(THREADS)
    round_sums(const UInt32 *exponents, const Int64 *limbs, T *to, UInt64 bins, int limb_bits) {
    const UInt64 bin = UInt64(blockIdx.x) * THREADS + threadIdx.x;
    if (bin >= bins) return;
    limbs += bin * LIMBS;
    if (exponents[bin] == NOT_FINITE) {
        const DFloat infinity = two_to(1024);
        to[bin] = (limbs[0] != 0 ? infinity : 0) - (limbs[1] != 0 ? infinity : 0);
        return;
    }
    DFloat sum = 0;
    for (int limb = LIMBS - 1; limb >= 0; limb--) sum = (sum + DFloat(limbs[limb])) * two_to(-limb_bits);
    to[bin] = times_two_to(sum, -scale(exponents[bin]));
}
#endif
