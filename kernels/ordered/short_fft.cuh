// The spectra of real signals so short that a thread sums all terms of one. The includer defines R, LEN and THREADS.

constexpr int TERMS = LEN / 2 + 1;

// The powers of exp(-2 pi i / LEN).
struct Roots {
    Complex<R> at[LEN];
};

// The signals are `inner` elements apart, and there are `count` of them.
extern "C" __global__ void __launch_bounds__(THREADS)
    transform(const R* from, Complex<R>* to, UInt64 inner, UInt64 count, const Roots roots) {
    __shared__ Complex<R> spectra[THREADS * TERMS];
    const UInt64 first = UInt64(blockIdx.x) * THREADS, own = first + threadIdx.x;
    const UInt64 signal = own < count ? own : count - 1, outer = signal / inner, column = signal - outer * inner;
    R samples[LEN];
#pragma unroll
    for (int j = 0; j < LEN; ++j) samples[j] = from[(outer * LEN + j) * inner + column];
#pragma unroll
    for (int k = 0; k < TERMS; ++k) {
        Complex<R> term = {samples[0], 0};
#pragma unroll
        for (int j = 1; j < LEN; ++j) {
            // The parts of a root that should be 0 are only close to it.
            const int power = j * k % LEN;
            if (4 * power % (2 * LEN) != LEN) term.re += samples[j] * roots.at[power].re;
            if (2 * power % LEN != 0) term.im += samples[j] * roots.at[power].im;
        }
        if (inner == 1) {
            spectra[threadIdx.x * TERMS + k] = term;
        } else if (own < count) {
            to[(outer * TERMS + k) * inner + column] = term;
        }
    }
    if (inner > 1) return;
    // The block's spectra are neighbours, so it writes them as one run.
    __syncthreads();
#pragma unroll
    for (int k = 0; k < TERMS; ++k) {
        const UInt32 at = k * THREADS + threadIdx.x;
        if (first * TERMS + at < count * TERMS) to[first * TERMS + at] = spectra[at];
    }
}
