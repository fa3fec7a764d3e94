// The element types, named as their dtypes are.

typedef unsigned char Bit;
typedef signed char Int8;
typedef short Int16;
typedef int Int32;
typedef long long Int64;
typedef unsigned char UInt8;
typedef unsigned short UInt16;
typedef unsigned int UInt32;
typedef unsigned long long UInt64;
typedef float SFloat;
typedef double DFloat;

struct HFloat {
    UInt16 bits;
};

struct BFloat {
    UInt16 bits;
};

template <class T> struct alignas(2 * sizeof(T)) Complex {
    T re, im;
};
typedef Complex<SFloat> SComplex;
typedef Complex<DFloat> DComplex;

template <class T> Complex<T> operator+(Complex<T> a, Complex<T> b) { return {a.re + b.re, a.im + b.im}; }

template <class T> Complex<T> operator*(Complex<T> a, Complex<T> b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// N neighbouring elements, moved with the widest accesses that their size allows. N is a power of two.
template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack {
    T at[N];
};

constexpr int WARP = 32;
constexpr UInt32 WHOLE_WARP = 0xffffffffu;
