/* Keeping memory busy while tiles are transformed. None of this changes a result. */
#ifndef KERNELS_CPU_FOURIER_TRAFFIC_H
#define KERNELS_CPU_FOURIER_TRAFFIC_H

#include "base/util.h"
#include "kernels/cpu/fourier/plans.h"

/* From this many bytes, tiles and columns are streamed past the cache. They are stored a line or
 * two at a time, and fetching each line first took half as long again. */
enum { LEAST_STREAMED_TRANSFORM = 1 << 20 };

/* Strided passes lead the processor to fetch far beyond their end. If that were another worker's
 * room, the two would take each other's lines, and run at half the speed. */
static inline size_t fft_with_margin(size_t room)
{
    return room + MIN(3 * room, MIB);
}

/* Only whole lines are worth streaming. */
static inline bool fft_can_stream(const struct fft_plan *plan, const struct fft_signals *out)
{
    return out->layout == IN_COMPLEX_COLUMNS && out->lanes == plan->problem.loops->lanes &&
           ((uintptr_t)out->data | (uintptr_t)(out->lead * plan->real_size) |
            (uintptr_t)plan->point_size) %
                   CACHE_LINE ==
               0;
}

/* What lies `ahead` bytes beyond some signals. */
static inline struct fft_region fft_region_of(const struct fft_plan *plan,
                                              const struct fft_signals *s, ptrdiff_t ahead)
{
    const char *first = beyond(s->data, ahead);
    if (s->layout == IN_ROWS)
        return (struct fft_region){first, CEIL_DIV(s->count, 2), plan->point_size};
    return (struct fft_region){first, s->layout == IN_REAL_COLUMNS ? s->count : s->count / 2,
                               s->lead * plan->real_size};
}

/* The points in all the passes. */
static inline int64_t fft_work(const struct fft_passes *passes)
{
    return passes->count > 1 ? passes->count * (passes->last - passes->first + 1) : 0;
}

/* Fetch two regions evenly during this much work. */
static inline struct fft_prefetch fft_prefetch_of(struct fft_region a, struct fft_region b,
                                                  int64_t work)
{
    int64_t pieces = MAX(a.pieces, b.pieces);
    return (struct fft_prefetch){{a, b}, pieces && work ? pieces * PACE_POINTS / work : 0};
}

#endif
