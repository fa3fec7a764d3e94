// Has the compiler describe the parameters of a user's kernel, so that the arguments can be checked against them.

// Unused names here would bury the user's own mistakes in warnings.
#pragma nv_diag_suppress 177, 550

namespace gpuarr_signature {

constexpr int MOST_PARAMETERS = 128;

// `kind` is b for bool, c for char, i, u or f for other numbers, v for void, and o for any other type.
template <class T> struct Type {
    static constexpr int kind = 'o', size = sizeof(T), alignment = alignof(T);
};
template <> struct Type<void> {
    static constexpr int kind = 'v', size = 1, alignment = 1;
};
template <char KIND, int SIZE> struct Number {
    static constexpr int kind = KIND, size = SIZE, alignment = SIZE;
};
template <> struct Type<bool> : Number<'b', 1> {};
template <> struct Type<char> : Number<'c', 1> {};
template <> struct Type<signed char> : Number<'i', 1> {};
template <> struct Type<short> : Number<'i', 2> {};
template <> struct Type<int> : Number<'i', 4> {};
template <> struct Type<long> : Number<'i', sizeof(long)> {};
template <> struct Type<long long> : Number<'i', 8> {};
template <> struct Type<unsigned char> : Number<'u', 1> {};
template <> struct Type<unsigned short> : Number<'u', 2> {};
template <> struct Type<unsigned int> : Number<'u', 4> {};
template <> struct Type<unsigned long> : Number<'u', sizeof(long)> {};
template <> struct Type<unsigned long long> : Number<'u', 8> {};
template <> struct Type<float> : Number<'f', 4> {};
template <> struct Type<double> : Number<'f', 8> {};
template <class T> struct Type<volatile T> : Type<T> {};

// `access` is v for a value, r for a pointer that only reads, and w for any other.
template <class T> struct Parameter : Type<T> {
    static constexpr int access = 'v';
};
template <class T> struct Parameter<const T*> : Type<T> {
    static constexpr int access = 'r';
};
template <class T> struct Parameter<T*> : Type<T> {
    static constexpr int access = 'w';
};

// Writes four numbers for each parameter.
template <class... P> void describe(void (*)(P...), int* to) {
    static_assert(sizeof...(P) <= MOST_PARAMETERS, "a kernel may have at most 128 parameters");
    ((to[0] = Parameter<P>::access, to[1] = Parameter<P>::kind, to[2] = Parameter<P>::size,
      to[3] = Parameter<P>::alignment, to += 4), ...);
}

}
