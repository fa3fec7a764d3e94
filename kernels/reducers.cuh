// The reductions. Each is the running tally of one thread:
//   add(x, position)  takes an element; positions only grow
//   fold()            ends a batch of at most a few dozen elements
//   partial()         gives a Partial of at most 32 bytes, which merge() joins with another thread's
//   result(partial)   gives the row's value
#include "types.cuh"

template <class T> struct Sum {
    typedef T Partial;
    T total = {};

    void add(T x, Index) { total = total + x; }
    void fold() {}
    T partial() const { return total; }
    static T merge(T a, T b) { return a + b; }
    static T result(T total) { return total; }
};

// For a thread that adds more elements than a tree would be deep.
template <class T> struct LongSum;

template <> struct LongSum<SFloat> : Sum<DFloat> {
    SFloat batch = 0;

    void add(SFloat x, Index) { batch += x; }
    void fold() { total += batch, batch = 0; }
};

// Keeps what rounding drops from the total, by Knuth's two-sum.
template <> struct LongSum<DFloat> : Sum<DFloat> {
    DFloat batch = 0, dropped = 0;

    void add(DFloat x, Index) { batch += x; }
    void fold() {
        const DFloat next = total + batch, taken = next - total;
        dropped += (total - (next - taken)) + (batch - taken);
        total = next, batch = 0;
    }
    DFloat partial() const { return isfinite(dropped) ? total + dropped : total; }
};

template <class T> struct LongSum<Complex<T>> {
    typedef DComplex Partial;
    LongSum<T> re, im;

    void add(Complex<T> x, Index) { re.add(x.re, 0), im.add(x.im, 0); }
    void fold() { re.fold(), im.fold(); }
    DComplex partial() const { return {re.partial(), im.partial()}; }
    static DComplex merge(DComplex a, DComplex b) { return a + b; }
    static Complex<T> result(DComplex total) { return {T(total.re), T(total.im)}; }
};

template <class T> struct Product {
    typedef T Partial;
    T total = {1};

    void add(T x, Index) { total = total * x; }
    void fold() {}
    T partial() const { return total; }
    static T merge(T a, T b) { return a * b; }
    static T result(T total) { return total; }
};

template <class T, bool HIGHEST, bool PROPAGATE_NAN> struct Ranking {
    // The value that beats nothing.
    static T last() {
        if constexpr (T(0.5) != T(0)) {
            return __uint_as_float(!PROPAGATE_NAN ? 0x7fc00000u : HIGHEST ? 0xff800000u : 0x7f800000u);
        } else {
            constexpr T LOWEST = T(UInt64(T(-1) < T(1)) << (8 * sizeof(T) - 1));
            return HIGHEST ? LOWEST : T(~LOWEST);
        }
    }

    static bool beats(T x, T best) {
        return !(HIGHEST ? x <= best : x >= best) & (PROPAGATE_NAN ? best == best : x == x);
    }
};

template <class T, bool HIGHEST, bool PROPAGATE_NAN> struct Extreme {
    typedef Ranking<T, HIGHEST, PROPAGATE_NAN> Rank;
    typedef T Partial;
    T best = Rank::last();

    void add(T x, Index) { best = merge(best, x); }
    void fold() {}
    T partial() const { return best; }
    static T merge(T a, T b) { return Rank::beats(b, a) ? b : a; }
    static T result(T best) { return best; }
};

// If nothing beats Ranking::last(), every element ties with it, and position 0 is right.
template <class T, bool HIGHEST, bool PROPAGATE_NAN> struct Position {
    typedef Ranking<T, HIGHEST, PROPAGATE_NAN> Rank;
    struct Partial {
        T value;
        Index position;
    };
    Partial best = {Rank::last(), 0};

    void add(T x, Index position) {
        if (Rank::beats(x, best.value)) best = {x, position};
    }
    void fold() {}
    Partial partial() const { return best; }
    static Partial merge(Partial a, Partial b) {
        const bool is_earlier = b.position < a.position;
        const bool second = Rank::beats(b.value, a.value) | (!Rank::beats(a.value, b.value) & is_earlier);
        return {second ? b.value : a.value, second ? b.position : a.position};
    }
    static Int64 result(Partial best) { return best.position; }
};

// Of a count, or of 1 for 0, to within a rounding. A full division would double the time to compile.
inline DFloat reciprocal(DFloat count) {
    count = fmax(count, 1.0);
    const DFloat guess = __fdividef(1, count), error = fma(-count, guess, 1.0);
    return fma(guess, fma(error, error, error), guess);
}

// Distances are taken from the thread's first element, so a large mean cancels exactly. Partials join by the formula of
// Chan, Golub and LeVeque. Adder sums DFloats.
template <class T, class Adder, bool SKIP_NAN> struct Deviations {
    struct Partial {
        // The mean is relative to the pivot.
        DFloat count, pivot, mean, squares;
    };
    Index count = 0;
    T pivot = 0;
    Adder distances, squares;

    void add(T x, Index) {
        if (SKIP_NAN && x != x) return;
        pivot = count++ == 0 ? x : pivot;
        const DFloat distance = DFloat(x) - DFloat(pivot);
        distances.add(distance, 0), squares.add(distance * distance, 0);
    }
    void fold() { distances.fold(), squares.fold(); }
    Partial partial() const {
        const DFloat mean = distances.partial() * reciprocal(count), all = squares.partial();
        const DFloat spread = isfinite(mean) && !isfinite(all) ? all : all - distances.partial() * mean;
        return {DFloat(count), pivot, mean, spread < 0 ? 0 : spread};
    }
    static Partial merge(Partial a, Partial b) {
        const DFloat count = a.count + b.count, pivot = a.count == 0 ? b.pivot : a.pivot;
        const DFloat gap = (b.pivot - pivot) + (b.mean - a.mean), shift = gap * (b.count * reciprocal(count));
        return {count, pivot, a.mean + shift, a.squares + b.squares + shift * a.count * gap};
    }
    static T result(Partial all) { return all.squares; }
};
