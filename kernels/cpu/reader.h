/* Reading a map that is seen as rows. It reads ahead where the next request is likely to follow on,
 * so that short rows share an evaluation. */
#ifndef KERNELS_CPU_READER_H
#define KERNELS_CPU_READER_H

#include "kernels/cpu/evaluate.h"

/* Columns whose totals stay in cache while rows stream past. */
enum { BAND = 2048 };

struct reader {
    struct evaluator evaluator;
    int64_t start, end;
    const char *values;
};

/* Close its evaluator, if this succeeds. */
static inline rill_status reader_open(struct reader *reader, const struct plan *plan)
{
    reader->start = reader->end = 0;
    reader->values = NULL;
    return evaluator_open(&reader->evaluator, plan);
}

/* At most BLOCK values, valid until the next call. */
static inline const void *read_values(struct reader *reader, int64_t start, size_t n)
{
    const struct plan *plan = reader->evaluator.plan;
    if (start < reader->start || start + (int64_t)n > reader->end) {
        size_t length = 2 * n > BLOCK ? n : (size_t)MIN(BLOCK, plan->count - start);
        reader->values = evaluate_block(&reader->evaluator, start, length);
        reader->start = start;
        reader->end = start + (int64_t)length;
    }
    return reader->values + (size_t)(start - reader->start) * plan->element_size;
}

/* Rows shorter than this are not worth a call each. */
enum { NARROW = 16 };

/* The same for some narrow rows, but stored a column at a time. */
static inline const char *read_columns(struct reader *reader, int64_t start, size_t rows,
                                       size_t width, char room[BLOCK * LARGEST_ELEMENT])
{
    const struct plan *plan = reader->evaluator.plan;
    const void *values = evaluate_block(&reader->evaluator, start, rows * width);
    reader->end = reader->start;
    if (width == 1)
        return values;
    plan->cpu->moves->transposes[plan->element_size](room, (ptrdiff_t)rows, values,
                                                     (ptrdiff_t)width, width, rows);
    return room;
}

#endif
