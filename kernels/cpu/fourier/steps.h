/* What the steps that transform one row have in common.
 *
 * A tile has some neighbouring columns of the row's matrix, one in each lane. They are transformed,
 * and turned into tiles that have a row of the matrix in each lane. A step goes over tiles that are
 * independent, so the workers can share it. */
#ifndef KERNELS_CPU_FOURIER_STEPS_H
#define KERNELS_CPU_FOURIER_STEPS_H

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/fourier/traffic.h"

/* The operand or the result, as whole rows of a matrix and the `rest` of one. */
struct fft_view {
    char *data;
    const fft_slot *slots;
    int64_t parts, rows, columns, rest;
    bool is_fetched;
    ptrdiff_t ahead; /* from a tile that is being transformed to what is then fetched */
    double scale;
};

struct fft_job {
    const struct cpu *cpu;
    const struct fft_plan *plan;
    char *room;     /* of fft_job_room() */
    bool is_shared; /* among the workers. Only then can a step fail. */
    struct fft_view in, out;
};

size_t fft_job_room(const struct fft_plan *plan);

/* `room` is for two tiles. */
typedef void fft_step_fn(const struct fft_job *job, int64_t tile, char *room);
rill_status fft_run_step(const struct fft_job *job, fft_step_fn *step, int64_t tiles);

static inline int64_t fft_longest_tile(const struct fft_plan *plan)
{
    return MAX(fft_tile_bytes(plan, &plan->matrix.column), fft_tile_bytes(plan, &plan->matrix.row));
}

/* Fill `count` points from the operand, or with zeros beyond its end. Returns what to fetch. */
struct fft_region fft_load_columns(const struct fft_job *job, int64_t tile, char *points,
                                   int64_t count);

/* Transform a tile of a matrix's columns, and put its part of each row in the job's room. */
void fft_transform_columns(const struct fft_job *job, const struct fft_matrix *matrix, int64_t tile,
                           char *points, struct fft_region fetched);

/* Transform a tile of those rows where it lies, and return that. */
char *fft_transform_rows(const struct fft_job *job, const struct fft_matrix *matrix, int64_t tile,
                         struct fft_region fetched);

/* What to fetch before a tile is stored, and the store. */
struct fft_region fft_result_region(const struct fft_job *job, int64_t tile);
void fft_store_columns(const struct fft_job *job, int64_t tile, const char *points);

#endif
