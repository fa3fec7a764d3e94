// Transposes a block's square of elements, which lie in its threads' items, for tiled.cuh.
// The includer defines SIDE, and TURNED_BYTES: the size of the widest element that is turned.

// The lines of cells that the block's threads cover at once.
constexpr int LINES = THREADS / SIDE;
// The extra cell in each line spreads a column over the banks.
constexpr int PITCH = SIDE + 1;
// A thread's items: WIDTH for each of its cells.
constexpr int HELD = BATCH * WIDTH;

// One piece of shared memory serves all operands in turn.
struct Square {
    struct alignas(16) Memory {
        UInt8 bytes[SIDE * PITCH * WIDTH * WIDTH * TURNED_BYTES];
    };
    Memory* memory;
    bool is_in_use;
};

// Exchanges the part of each item that `pick` points to with that of its mirror image.
template <class Pick> __forceinline__ void turn(Square& square, Item (&items)[HELD], Pick pick) {
    const auto parts = reinterpret_cast<decltype(pick(items[0]))>(square.memory);
    const int fast = threadIdx.x % SIDE, slow = threadIdx.x / SIDE;
    if (square.is_in_use) __syncthreads();
    square.is_in_use = true;
#pragma unroll
    for (int u = 0; u < HELD; ++u) {
        const int line = u % WIDTH;
        auto turned = *pick(items[u]);
#pragma unroll
        for (int j = 0; j < WIDTH; ++j) turned.at[j] = pick(items[u - line + j])->at[line];
        move(&parts[(line * SIDE + slow + u / WIDTH * LINES) * PITCH + fast], &turned, false);
    }
    __syncthreads();
#pragma unroll
    for (int u = 0; u < HELD; ++u) {
        move(pick(items[u]), &parts[(u % WIDTH * SIDE + fast) * PITCH + slow + u / WIDTH * LINES], true);
    }
}
