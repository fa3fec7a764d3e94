// Transforms between real signals and their spectra, so short that a thread sums all terms of one. The includer defines
// R, LEN, TO_REAL and THREADS.

constexpr int TERMS = LEN / 2 + 1;

// The powers of exp(-2 pi i / LEN). The parts that should be 0 are only close to it, so they are left out.
struct Roots {
    Complex<R> at[LEN];
};
constexpr bool has_real(int power) { return 4 * power % (2 * LEN) != LEN; }
constexpr bool has_imaginary(int power) { return 2 * power % LEN != 0; }

#if TO_REAL
typedef Complex<R> Read;
typedef R Written;
constexpr int READ = TERMS, WRITTEN = LEN;

__forceinline__ R sum(const Complex<R> (&terms)[TERMS], const Roots& roots, int j) {
    R sample = terms[0].re;
#pragma unroll
    for (int k = 1; k < TERMS; ++k) {
        // A term also stands for its mirror image, unless it is its own.
        const int power = j * k % LEN, copies = 2 * k == LEN ? 1 : 2;
        if (has_real(power)) sample += terms[k].re * (copies * roots.at[power].re);
        if (has_imaginary(power)) sample += terms[k].im * (copies * roots.at[power].im);
    }
    return sample;
}
#else
typedef R Read;
typedef Complex<R> Written;
constexpr int READ = LEN, WRITTEN = TERMS;

__forceinline__ Complex<R> sum(const R (&samples)[LEN], const Roots& roots, int k) {
    Complex<R> term = {samples[0], 0};
#pragma unroll
    for (int j = 1; j < LEN; ++j) {
        const int power = j * k % LEN;
        if (has_real(power)) term.re += samples[j] * roots.at[power].re;
        if (has_imaginary(power)) term.im += samples[j] * roots.at[power].im;
    }
    return term;
}
#endif

// The signals are `inner` elements apart, and there are `count` of them.
extern "C" __global__ void __launch_bounds__(THREADS)
    transform(const Read* from, Written* to, UInt64 inner, UInt64 count, const Roots roots) {
    __shared__ Written results[THREADS * WRITTEN];
    const UInt64 first = UInt64(blockIdx.x) * THREADS, own = first + threadIdx.x;
    const UInt64 signal = own < count ? own : count - 1, outer = signal / inner, column = signal - outer * inner;
    Read inputs[READ];
#pragma unroll
    for (int j = 0; j < READ; ++j) inputs[j] = from[(outer * READ + j) * inner + column];
#pragma unroll
    for (int k = 0; k < WRITTEN; ++k) {
        const Written result = sum(inputs, roots, k);
        if (inner == 1) {
            results[threadIdx.x * WRITTEN + k] = result;
        } else if (own < count) {
            to[(outer * WRITTEN + k) * inner + column] = result;
        }
    }
    if (inner > 1) return;
    // The block's results are neighbours, so it writes them as one run.
    __syncthreads();
#pragma unroll
    for (int k = 0; k < WRITTEN; ++k) {
        const UInt32 at = k * THREADS + threadIdx.x;
        if (first * WRITTEN + at < count * WRITTEN) to[first * WRITTEN + at] = results[at];
    }
}
