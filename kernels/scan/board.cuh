// Totals of all earlier tiles, in one pass and in an order that does not depend on timing.
//
// Tiles post their totals on a board, which is a tree of 32 branches per node: the last tile of a group posts the
// group's total one level up. What precedes a tile is then, at each level, the earlier members of its group.
// Needs `Total`, `start()` and a commutative `join()`.
#include "block.cuh"

constexpr int LEVEL_BITS = 5;
constexpr int MOST_LEVELS = 7;

// Each word of a total travels with a mark that it has arrived, so no fence is needed. A board starts as zeros.
struct Notice {
    UInt64 words[Words<Total>::COUNT];
};

inline void post(Notice *notice, Total total) {
    const Words<Total> words = {total};
#pragma unroll
    for (int i = 0; i < Words<Total>::COUNT; i++) ((volatile UInt64 *)notice->words)[i] = 1ull << 32 | words.at[i];
}

inline Total wait_for(const Notice *notice) {
    for (Words<Total> words;;) {
        UInt32 arrived = 1;
#pragma unroll
        for (int i = 0; i < Words<Total>::COUNT; i++) {
            const UInt64 word = ((const volatile UInt64 *)notice->words)[i];
            words.at[i] = UInt32(word);
            arrived &= UInt32(word >> 32);
        }
        if (arrived) return words.value;
#if __CUDA_ARCH__ >= 700
        __nanosleep(20);
#endif
    }
}

// One tile's view of the board of a sequence, which has two notices for each of its tiles. A whole warp calls these.
struct Board {
    Notice *notices;
    UInt32 tiles, tile;

    int levels() const { return (32 - __clz(tiles - 1) + LEVEL_BITS - 1) / LEVEL_BITS; }

    // The part of what precedes this tile that lies at one level. Every level has to be asked for, the lowest first.
    Total part(int level, Total own) const {
        if (level == 0 && lane() == 0) post(node(0), own);
        const bool closes_group = (tile + 1ull) % (UInt64(WARP) << LEVEL_BITS * level) == 0;
        Total part;
#pragma unroll 1
        for (int lower = closes_group ? 0 : level; lower <= level; lower++) {
            part = earlier_members(lower);
            own = join(part, own);
        }
        if (closes_group && lane() == 0) post(node(level + 1), own);
        return part;
    }

    Notice *node(int level) const {
        Notice *first = notices;
#pragma unroll 1
        for (int lower = 0; lower < level; lower++) first += tiles >> LEVEL_BITS * lower;
        return first + (tile >> LEVEL_BITS * level);
    }

    Total earlier_members(int level) const {
        const int members = (tile >> LEVEL_BITS * level) % WARP;
        Total total = lane() < members ? wait_for(node(level) - members + lane()) : start();
#pragma unroll 1
        for (int flip = 1; flip < WARP; flip *= 2) total = join(total, from_partner(total, flip));
        return total;
    }
};
