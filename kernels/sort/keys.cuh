// The one-to-one map from an element's bits to an unsigned key that sorts as the element should.
// Needs `Key`, the unsigned type of the element's size; SIGNED; and FRACTION, the mask of a float's fraction or else 0.
#include "block.cuh"

constexpr int KEY_BITS = 8 * sizeof(Key);
constexpr Key TOP_BIT = Key(1) << (KEY_BITS - 1);

// Negative floats are mirrored. All keys then move down until minus infinity is the lowest, which wraps the NaNs that
// have a sign round to the top.
inline Key encode(Key bits) {
    if (FRACTION == 0) return SIGNED ? bits ^ TOP_BIT : bits;
    return (bits ^ (bits & TOP_BIT ? Key(~0ull) : TOP_BIT)) - FRACTION;
}

inline Key decode(Key key) {
    if (FRACTION == 0) return encode(key);
    key += FRACTION;
    return key ^ (key & TOP_BIT ? TOP_BIT : Key(~0ull));
}

// What is sorted. When POSITIONS are wanted, both zeros have one key, and so do all NaNs.
inline Key key_of(Key bits) {
    if (!POSITIONS || FRACTION == 0) return encode(bits);
    return least(encode(bits == TOP_BIT ? 0 : bits), Key(0 - 2 * FRACTION));
}
