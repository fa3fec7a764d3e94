// Rows that fit in the registers of a team: short ones, and those that take several passes. See nest.cuh.
//
// Each team begins at a place in `starts`, a corner of the loop's shape, and takes rows that lie whole corners apart.
// Generated code also defines:
//   ROWS      how many rows a team has in hand at once
//   PAIRS     whether the first and last kept axes pair each row of one set of inputs with each of another; a team then
//             keeps ROWS rows of the second set, and takes several turns through the first
//   PASSES    the passes over each row
//   UNROLLED  BATCH, or 1 for a program too large to repeat that often
#include "team.cuh"

// The axis on which the rows in hand differ.
constexpr int ROW_AXIS = PAIRS ? KEPT - 1 : 0;

struct Rows {
    At cursors[ROWS][BATCH];
    Item items[ROWS][BATCH];
    Row values[ROWS];
};

__forceinline__ void aim(const Nest& nest, const Team& team, const At& first, Index spacing, Rows& rows) {
#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
        At row = first;
        row.at[ROW_AXIS] = at_most(first.at[ROW_AXIS] + r * spacing, nest.shape.axes[ROW_AXIS].value - 1);
        if (PAIRS) row.at[0] = at_most(first.at[0], nest.shape.axes[0].value - 1);
#pragma unroll
        for (int u = 0; u < BATCH; ++u) {
            row.at[AXIS] = at_most(team.first() + team.reach(u), nest.reduced - 1);
            rows.cursors[r][u] = row;
        }
    }
}

// Calls visit(item, cursor) for every item of the first N rows.
template <int N = ROWS, class Visit> __forceinline__ void each_item(Rows& rows, Visit visit) {
#pragma unroll
    for (int r = 0; r < N; ++r) {
#pragma unroll
        for (int u = 0; u < BATCH; ++u) visit(rows.items[r][u], rows.cursors[r][u]);
    }
}

template <int PASS> __forceinline__ void run_passes(const Arguments& args, const Team& team, Rows& rows) {
    const Nest& nest = args.nest;
    each_item(rows, [&](Item& item, const At& at) { Pass<PASS>::load(args, item, at, nest.count(at)); });
    Several<typename Pass<PASS>::Partials, ROWS> partials;
#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
        Pass<PASS> tally;
#pragma unroll UNROLLED
        for (int u = 0; u < BATCH; ++u) {
#pragma unroll
            for (int j = 0; j < WIDTH; ++j) {
                const Index position = (team.first() + team.reach(u)) * WIDTH + j;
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

extern "C" __global__ void __launch_bounds__(THREADS) run(const Arguments args, Shape<RANK> starts, Index turns) {
    const Nest& nest = args.nest;
    const Team team;
    const At start = starts.locate<0, KEPT>(Index(blockIdx.x) * team.seats + team.seat);
    const Index spacing = starts.axes[ROW_AXIS].value, turn_spacing = starts.axes[0].value;
    Rows rows;
    if constexpr (PAIRS) {
        aim(nest, team, start, spacing, rows);
        each_item(rows, [&](Item& item, const At& at) { load_shared(args, item, at, nest.count(at)); });
    }
#pragma unroll 1
    for (Index turn = 0; turn < (PAIRS ? turns : 1); ++turn) {
        At first = start;
        first.at[0] += turn * turn_spacing;
        if constexpr (PAIRS) {
            // Too few threads fit beside what they share to hide the wait for memory from each other. Past the end,
            // they would all queue for the last row.
            At next = first;
            next.at[0] += turn_spacing;
            if (next.at[0] < nest.shape.axes[0].value) {
                aim(nest, team, next, spacing, rows);
                each_item<1>(rows, [&](Item&, const At& at) { prefetch_unshared(args, at); });
            }
        }
        aim(nest, team, first, spacing, rows);
        run_passes<0>(args, team, rows);
        const bool is_used = (start.at[0] < starts.axes[0].value) & (first.at[0] < nest.shape.axes[0].value);
#pragma unroll
        for (int r = 0; r < ROWS; ++r) {
            if (!is_used | (first.at[ROW_AXIS] + r * spacing >= nest.shape.axes[ROW_AXIS].value)) continue;
#pragma unroll
            for (int u = 0; u < BATCH; ++u) {
                const At& at = rows.cursors[r][u];
                if (team.first() + team.reach(u) < nest.reduced) store(args, rows.items[r][u], at, nest.count(at));
            }
            RowItem results;
            gather_row(rows.values[r], results, 0);
            if (team.lane == 0) store_row(args, results, rows.cursors[r][0], 1);
        }
    }
}
