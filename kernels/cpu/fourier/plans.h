/* Plans of Fourier transforms: how a length is factored, and the tables that go with that. A plan
 * does not change once it is made, so any number of threads may use it. */
#ifndef KERNELS_CPU_FOURIER_PLANS_H
#define KERNELS_CPU_FOURIER_PLANS_H

#include "kernels/cpu/fourier/loops.h"

#include <rill/backend.h>

/* Up to this many points, a signal's matrix is one column, and so it always lies in one lane. */
enum { LONGEST_UNSPLIT = 256 };

/* Beyond this many, the twiddles between columns and rows are two factors from small tables. Only
 * a signal that is spread over the lanes has those. */
enum { LONGEST_TABULATED = 1 << 16 };

struct fft_problem {
    const struct fourier_loops *loops;
    rill_dtype dtype; /* of the reals */
    bool is_real, is_inverse;
    int64_t length;
    /* How many interleaved signals each lane has. With 0, one signal is spread over the lanes. */
    int64_t per_lane;
};

/* The four-step method sees a signal as a matrix. Its columns are transformed, the results are
 * multiplied by twiddles, and the rows are transformed. Those are the result's columns.
 *
 * The matrix depends on the length alone, so a signal gives the same bits in a lane as it does when
 * it is spread over them. */
struct fft_matrix {
    struct fft_passes column, row;
    /* In a lane there are only `numbers`, [columns, rows]. Otherwise the twiddles are [tiles of
     * columns, rows] of `points`; or, if they are products, of `numbers`, with [rows] of `points`.
     */
    const char *points, *numbers;
};

/* The operand or the result. */
struct fft_side {
    int64_t count, parts;  /* of elements, and of reals in each */
    const fft_slot *slots; /* of a lane, or of a tile of the matrix's columns or rows */
};

struct fft_plan {
    struct fft_problem problem;
    int64_t real_size, point_size;
    struct fft_side in, out;
    struct fft_matrix matrix;
    struct fft_mixing mixing; /* its `n` is 0 unless pairs of reals are taken as complex numbers */
    const fft_slot *terms;    /* in a lane, the slots of the first signal's spectrum */

    /* Bluestein's method makes a transform into a convolution with a chirp. That goes to the
     * frequencies by `matrix`, and returns by `back`, which is its transpose. */
    struct fft_matrix back;
    char *chirp;  /* in the tiles of the matrix's columns, without the rows that are all padding */
    char *filter; /* the chirp's transform, in the tiles of its rows */

    struct allocation *allocations;
    size_t bytes;
    bool lacks_memory;
};

/* A length's largest prime factor, or 0 if that is above LARGEST_RADIX. It then needs Bluestein's
 * method, and cannot lie in a lane. */
int64_t fft_largest_factor(int64_t length);

/* The complex numbers that are transformed. */
static inline int64_t fft_points(const struct fft_problem *problem)
{
    return problem->is_real && problem->length % 2 == 0 ? problem->length / 2 : problem->length;
}

/* In a tile, a spare point or two follow each column or row. An odd number in all keeps them from
 * sharing the sets of a cache, and leaves room for the last term of a real transform. */
static inline int64_t fft_lead(const struct fft_passes *passes)
{
    return (passes->count + 1) | 1;
}

static inline int64_t fft_tile_bytes(const struct fft_plan *plan, const struct fft_passes *passes)
{
    return fft_lead(passes) * plan->point_size;
}

static inline enum fft_layout fft_columns_of(int64_t parts)
{
    return parts == 1 ? IN_REAL_COLUMNS : IN_COMPLEX_COLUMNS;
}

/* An odd number of reals is transformed as complex numbers. The way back takes the real part of the
 * transform of half the spectrum. That is half the result, once the first term is halved too. */
static inline bool fft_halves_first_term(const struct fft_plan *plan)
{
    return plan->problem.is_real && plan->problem.is_inverse && !plan->mixing.n;
}

/* In the first few lanes of the point that has these slots. */
void fft_halve_first_term(const struct fft_plan *plan, void *tile, const fft_slot slots[2],
                          int64_t lanes);

/* What to multiply the results by, for a transform that is to be multiplied by `scale`. */
static inline double fft_scale(const struct fft_plan *plan, double scale)
{
    bool is_doubled = plan->mixing.n && !plan->problem.is_inverse;
    return is_doubled ? scale / 2 : fft_halves_first_term(plan) ? scale * 2 : scale;
}

/* For the chirp and the filter it only makes room. Clear the plan even if this fails. */
rill_status fft_plan_init(struct fft_plan *plan, const struct fft_problem *problem);
void fft_plan_clear(struct fft_plan *plan);

#endif
