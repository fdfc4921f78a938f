/* Cutting one `outer` index of a scatter into small scatters, each for a range of the result. Their
 * terms keep their order, so no bit changes. */
#ifndef KERNELS_CPU_BUCKETS_H
#define KERNELS_CPU_BUCKETS_H

#include "kernels/cpu/pairing.h"

/* Set the pairing's bands, of at most `widest` columns. Returns whether those would leave so many
 * workers idle that buckets are quicker. */
bool cut_scatter(struct pairing *p, int64_t widest);

struct buckets {
    const struct pairing *whole;
    int64_t outer;
    int64_t terms, places; /* whole rows if they have one index each, and otherwise elements */
    int shift;             /* from a place to its bucket */
    int64_t count, parts, length;
    int64_t *next;    /* [parts, count]; the last row ends as the ends of the buckets */
    int64_t *offsets; /* of each term's place, in its bucket */
    void *values;     /* each term's value, or the int64 number of its row */
    size_t bytes;
};

/* It checks the indices. Close the buckets if it succeeds. After RILL_ERR_MEMORY, do without. */
rill_status buckets_open(struct buckets *b, const struct pairing *p, int64_t outer);
void buckets_close(const struct buckets *b);

/* Call this in a part for each bucket that has terms. Its `outer` is 1. */
typedef rill_status bucket_fn(const struct pairing *bucket, void *context);
rill_status buckets_run(const struct buckets *b, bucket_fn *run, void *context);

#endif
