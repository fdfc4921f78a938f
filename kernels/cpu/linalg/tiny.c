/* Tiny real matrices. LAPACK would spend its time on calls, so a vector of them is done at once,
 * with one in each lane. This file moves them into the lanes and out again. */
#include "kernels/cpu/linalg/loops.h"
#include "kernels/cpu/linalg/problem.h"

#include <math.h>
#include <string.h>

bool is_tiny(const rill_matrices *spec)
{
    return spec->routine <= RILL_ROUTINE_SLOGDET && !is_complex(spec->dtype) &&
           spec->n <= TINY_ORDER && spec->columns <= TINY_ORDER;
}

/* An operand in its lanes. */
struct lanes {
    const rill_operand *operand;
    int64_t columns;
    char *elements;
};

enum { LANES_BYTES = TINY_ORDER * TINY_ORDER * WIDEST_VECTOR };
_Static_assert((size_t)2 * LANES_BYTES <= ROOM_BYTES, "both operands fit a problem's room");

/* How many of the next matrices lie evenly apart, and how far. */
static int64_t run_of(const struct problem *p, const rill_operand *operand, int64_t index,
                      int64_t *apart)
{
    const rill_matrices *spec = p->spec;
    size_t axis = spec->rank;
    while (axis > 0 && spec->dims[axis - 1] == 1)
        axis--;
    int64_t length = 1;
    *apart = axis ? operand->strides[axis - 1] : 0;
    for (; axis > 0 && operand->strides[axis - 1] == *apart * length; axis--)
        length *= spec->dims[axis - 1];
    return length - index % length;
}

/* The lanes past `count` hold zeros. */
static void fill(const struct problem *p, struct lanes *to, int64_t count, int64_t width)
{
    const rill_matrices *spec = p->spec;
    int64_t size = size_of(spec->dtype), n = spec->n, columns = to->columns, apart;
    if (count < width)
        memset(to->elements, 0, (size_t)(n * columns * width * size));
    for (int64_t lane = 0, run; lane < count; lane += run) {
        run = MIN(run_of(p, to->operand, p->index + lane, &apart), count - lane);
        struct source from = problem_source(p, to->operand, p->index + lane);
        struct matrix all = {to->elements + lane * size, spec->dtype, n * columns, run, width};
        bool is_even = columns == 1 || from.down == columns * from.across;
        if (is_even)
            matrix_copy(p->cpu, all,
                        (struct source){from.at, columns == 1 ? from.down : from.across, apart});
        for (int64_t row = 0; !is_even && row < n; row++)
            matrix_copy(p->cpu, rows_of(all, row * columns, columns),
                        (struct source){from.at + row * from.down * size, from.across, apart});
    }
}

static void store(const struct problem *p, const char *from, int64_t elements, int64_t count,
                  int64_t width)
{
    struct matrix to = problem_result(p, 0, p->spec->dtype, 1, elements);
    to.rows = count;
    matrix_copy(p->cpu, to, (struct source){from, 1, width});
}

/* The determinants are where the signs go. */
static void take_logarithms(const struct problem *p, int64_t count)
{
    rill_dtype dtype = p->spec->dtype;
    char *signs = problem_result(p, 0, dtype, 1, 1).at,
         *logs = problem_result(p, 1, dtype, 1, 1).at;
    for (int64_t at = 0; at < count * size_of(dtype); at += size_of(dtype)) {
        double determinant = creal(number_at(signs + at, dtype));
        set_number(signs + at, dtype, copysign(1, determinant));
        set_number(logs + at, dtype, log(fabs(determinant)));
    }
}

/* Returns the lanes that are in doubt. */
static uint32_t run_lanes(const struct problem *p, const struct real_loops *loops, int64_t count)
{
    const rill_matrices *spec = p->spec;
    int n = (int)spec->n, columns = (int)spec->columns;
    struct lanes a = {&spec->a, n, p->room}, b = {&spec->b, columns, p->room + LANES_BYTES};
    fill(p, &a, count, loops->lanes);
    if (columns)
        fill(p, &b, count, loops->lanes);
    bool is_cholesky = spec->routine == RILL_ROUTINE_CHOLESKY;
    tiny_fn *routine = is_cholesky                           ? loops->cholesky
                       : spec->routine == RILL_ROUTINE_SOLVE ? loops->solve
                       : columns                             ? loops->solve_lower
                                                             : loops->determinant;
    uint32_t doubts = routine(a.elements, b.elements, n, columns);
    store(p, is_cholesky ? a.elements : b.elements, is_cholesky ? n * n : MAX(n * columns, 1),
          count, loops->lanes);
    if (spec->routine == RILL_ROUTINE_SLOGDET)
        take_logarithms(p, count);
    return doubts & ((UINT32_C(1) << count) - 1);
}

rill_status run_tiny(struct problem *p, int64_t end, routine_fn *alone)
{
    const struct real_loops *loops = real_loops(p->cpu, p->spec->dtype);
    rill_status status = RILL_OK;
    for (int64_t first = p->index; !status && first < end; first += loops->lanes) {
        p->index = first;
        uint32_t doubts = run_lanes(p, loops, MIN(loops->lanes, end - first));
        for (; !status && doubts; doubts &= doubts - 1) {
            p->index = first + __builtin_ctz(doubts);
            status = alone(p);
        }
    }
    return status;
}
