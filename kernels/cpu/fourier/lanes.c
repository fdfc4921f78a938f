#include "kernels/cpu/fourier/lanes.h"

#include <string.h>

static int64_t signal_bytes(const struct fft_plan *plan)
{
    return fft_tile_bytes(plan, &plan->matrix.column) * plan->matrix.row.count;
}

size_t fft_lanes_room(const struct fft_plan *plan)
{
    return (size_t)(signal_bytes(plan) * plan->problem.per_lane);
}

static int64_t work_of(const struct fft_plan *plan)
{
    const struct fft_passes *column = &plan->matrix.column, *row = &plan->matrix.row;
    return plan->problem.per_lane * (fft_work(column) * row->count + fft_work(row) * column->count);
}

/* The matrix lies column by column, with its columns in the order that the rows' passes want. */
static void transform_matrix(const struct fft_plan *plan, char *tile, struct fft_prefetch *prefetch)
{
    const struct fourier_loops *loops = plan->problem.loops;
    const struct fft_matrix *matrix = &plan->matrix;
    int64_t rows = matrix->column.count, columns = matrix->row.count;
    for (int64_t j = 0; j < columns; j++) {
        char *column = tile + matrix->row.order[j] * fft_tile_bytes(plan, &matrix->column);
        loops->transform(column, 1, &matrix->column, prefetch);
        if (columns > 1)
            loops->twiddle(column, matrix->numbers + 2 * j * rows * plan->real_size, rows);
    }
    for (int64_t i = 0; columns > 1 && i < rows; i++)
        loops->transform(tile + i * plan->point_size, fft_lead(&matrix->column), &matrix->row,
                         prefetch);
}

void fft_lanes(const struct fft_plan *plan, const struct fft_signals *out,
               const struct fft_signals *in, double scale, char *room,
               const struct fft_region fetched[2])
{
    const struct fft_problem *problem = &plan->problem;
    const struct fourier_loops *loops = problem->loops;
    struct fft_prefetch prefetch = fft_prefetch_of(fetched[0], fetched[1], work_of(plan));
    if (problem->is_real && !plan->mixing.n)
        memset(room, 0, fft_lanes_room(plan));
    loops->load[in->layout](room, plan->in.slots, in);
    for (int64_t i = 0; i < problem->per_lane; i++) {
        char *tile = room + i * signal_bytes(plan);
        if (fft_halves_first_term(plan))
            fft_halve_first_term(plan, tile, plan->terms, loops->lanes);
        if (plan->mixing.n && problem->is_inverse)
            loops->mix_tile(tile, plan->terms, &plan->mixing);
        transform_matrix(plan, tile, &prefetch);
        if (plan->mixing.n && !problem->is_inverse)
            loops->mix_tile(tile, plan->terms, &plan->mixing);
    }
    loops->store[out->layout](out, room, plan->out.slots, fft_scale(plan, scale));
}
