// Rows that fit in the registers of a team: short ones, and those that take several passes. See nest.cuh.
//
// A team takes `turns` times ROWS rows, `spacing` apart on the first axis, and loads once whatever they share.
// Generated code also defines ROWS, PASSES, and UNROLLED, which is 1 for a program too large to repeat BATCH times.
#include "team.cuh"

struct Rows {
    At cursors[ROWS][BATCH];
    Item items[ROWS][BATCH];
    Row values[ROWS];
};

template <int PASS> __forceinline__ void run_passes(const Arguments& args, const Team& team, Rows& rows) {
    const Nest& nest = args.nest;
#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
#pragma unroll
        for (int u = 0; u < BATCH; ++u) {
            Pass<PASS>::load(args, rows.items[r][u], rows.cursors[r][u], nest.count(rows.cursors[r][u]));
        }
    }
    Several<typename Pass<PASS>::Partials, ROWS> partials;
#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
        Pass<PASS> tally;
#pragma unroll UNROLLED
        for (int u = 0; u < BATCH; ++u) {
#pragma unroll
            for (int j = 0; j < WIDTH; ++j) {
                const Index position = (team.lane + u * team.lanes) * WIDTH + j;
                const bool counts = (RAGGED ? position : position - j) < nest.len;
                tally.element(args, rows.values[r], rows.items[r][u], j, counts, position);
            }
        }
        partials.of[r] = tally.partials();
    }
    if constexpr (Pass<PASS>::REDUCES) {
        partials = team.join<(PASS + 1 < PASSES)>(partials);
#pragma unroll
        for (int r = 0; r < ROWS; ++r) Pass<PASS>::conclude(args, rows.values[r], partials.of[r]);
    }
    if constexpr (PASS + 1 < PASSES) run_passes<PASS + 1>(args, team, rows);
}

extern "C" __global__ void __launch_bounds__(THREADS) run(const Arguments args, Index spacing, Index turns) {
    const Nest& nest = args.nest;
    const Team team;
    const At start = nest.shape.locate<0, KEPT>(Index(blockIdx.x) * team.seats + team.seat);
    const Index height = nest.shape.axes[0].value;
    Rows rows;
#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
#pragma unroll
        for (int u = 0; u < BATCH; ++u) {
            At& cursor = rows.cursors[r][u] = start;
            cursor.at[AXIS] = at_most(team.lane + u * team.lanes, nest.reduced - 1);
            load_shared(args, rows.items[r][u], cursor, nest.count(cursor));
        }
    }
#pragma unroll 1
    for (Index turn = 0; turn < (SHARES_INPUTS ? turns : 1); ++turn) {
        const Index first = start.at[0] + turn * ROWS * spacing;
#pragma unroll
        for (int r = 0; r < ROWS; ++r) {
#pragma unroll
            for (int u = 0; u < BATCH; ++u) rows.cursors[r][u].at[0] = at_most(first + r * spacing, height - 1);
        }
        run_passes<0>(args, team, rows);
#pragma unroll
        for (int r = 0; r < ROWS; ++r) {
            if (start.at[0] >= spacing || first + r * spacing >= height) continue;
#pragma unroll
            for (int u = 0; u < BATCH; ++u) {
                const At& cursor = rows.cursors[r][u];
                if (team.lane + u * team.lanes < nest.reduced) store(args, rows.items[r][u], cursor, nest.count(cursor));
            }
            RowItem results;
            gather_row(rows.values[r], results, 0);
            if (team.lane == 0) store_row(args, results, rows.cursors[r][0], 1);
        }
    }
}
