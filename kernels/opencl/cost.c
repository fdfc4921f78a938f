/* The longest that a kernel should take, so that the queue can be bounded before anything is timed.
 * A few times too long costs only a flush. */
#include "kernels/opencl/opencl.h"

/* In float32 operations: moving an element, and one step of a map. */
enum { ELEMENT = 64, STEP = 8 };

static double count_of(size_t rank, const int64_t dims[])
{
    double count = 1;
    for (size_t axis = 0; axis < rank; axis++)
        count *= (double)dims[axis];
    return count;
}

static double of_map(const rill_map *map)
{
    return map ? count_of(map->rank, map->dims) *
                     (double)(ELEMENT * (map->n_inputs + 1) + STEP * map->n_steps)
               : 0;
}

static double of_sums(double count, double terms)
{
    return count * (2 * terms + ELEMENT);
}

static double of_windows(const rill_windows *w)
{
    double count = (double)w->images * (double)w->outputs;
    double terms = w->groups ? (double)w->channels / (double)w->groups : 1;
    terms = terms < STEP ? STEP : terms; /* then the loads take longer than the arithmetic */
    for (size_t i = 0; i < COUNT_OF(w->axes); i++) {
        count *= (double)w->axes[i].output;
        terms *= (double)w->axes[i].size;
    }
    return of_sums(count, terms);
}

/* How many times its map's work a kernel may do. */
static double passes_of(rill_kernel_kind kind)
{
    switch (kind) {
    case RILL_KERNEL_SORT_UP:
    case RILL_KERNEL_SORT_DOWN: return 32;
    case RILL_KERNEL_FFT:
    case RILL_KERNEL_INVERSE_FFT: return 8;
    default: return 1;
    }
}

double kernel_seconds(const struct device *device, const rill_kernel *k)
{
    enum { SLOW_DOUBLES = 16 };
    const rill_product *p = k->product;
    double work = of_map(k->before) * passes_of(k->kind) + of_map(k->after);
    if (p)
        work += of_sums(count_of(p->rank, p->dims) * (double)p->m * (double)p->n,
                        (double)(p->k + (k->attention ? k->attention->width : 0)));
    if (k->blocks)
        work += of_sums((double)k->blocks->m * (double)k->blocks->n, (double)k->blocks->k);
    if (k->windows)
        work += of_windows(k->windows);
    if (k->indexing)
        work += (double)k->outer * (double)k->indexing->count * (double)k->inner * 4 * ELEMENT;
    work *= k->dtype == RILL_COMPLEX64 || k->dtype == RILL_COMPLEX128 ? 4 : 1;
    work *= k->dtype == RILL_FLOAT64 || k->dtype == RILL_COMPLEX128 ? SLOW_DOUBLES : 1;
    return work / device->least_flops;
}
