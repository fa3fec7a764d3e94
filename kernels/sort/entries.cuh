// What a block sorts. Needs `Position` and what keys.cuh needs.
#include "sort/keys.cuh"

// A key, above its position if that is wanted. No two entries of a row are then equal, which makes the sort stable.
template <int BYTES> struct Entries {
    typedef UInt32 Type;
};
template <> struct Entries<8> {
    typedef UInt64 Type;
};
struct WideEntry {
    UInt32 position, low, high;
};
template <> struct Entries<12> {
    typedef WideEntry Type;
};
typedef Entries<sizeof(Key) < 4 ? 4 : sizeof(Key) + 4 * POSITIONS>::Type Entry;

inline bool operator<(WideEntry a, WideEntry b) {
    const UInt64 first = UInt64(a.high) << 32 | a.low, second = UInt64(b.high) << 32 | b.low;
    return first < second || (first == second && a.position < b.position);
}

constexpr int POSITION_BITS = POSITIONS ? 16 : 0;
template <class E> void fill(E &entry, Key key, UInt32 at) { entry = E(key) << POSITION_BITS | (POSITIONS ? at : 0); }
inline void fill(WideEntry &entry, UInt64 key, UInt32 at) { entry = {at, UInt32(key), UInt32(key >> 32)}; }
template <class E> Position result(E entry) { return POSITIONS ? UInt16(entry) : decode(Key(entry)); }
inline Position result(WideEntry entry) { return entry.position; }

inline void order(Entry &low, Entry &high) {
    const Entry a = low, b = high;
    low = b < a ? b : a;
    high = b < a ? a : b;
}
