/* The nearest-neighbour search of `nearest` and `nearest_mpi`, and its command line. */
#ifndef EXAMPLES_SEARCH_H
#define EXAMPLES_SEARCH_H

#include "idx.h"

#include <rill/rill.h>

struct search {
    const char *device;
    struct idx train, test;
    size_t total, correct; /* of the test images */
    FILE *output;
};

/* Read the options and open the files. With `writes` false, --output is ignored. */
struct search search_open(int argc, char **argv, bool writes);

/* How many test images to take at once: `most`, or fewer if they or their scores are too large. */
size_t search_batch(const struct search *search, size_t most);

/* The next images, as rows of bytes. */
rill_tensor *read_images(rill_scope *s, struct idx *file, size_t count);

/* What all queries are compared with. Release them. */
enum { IMAGES, HALF_NORMS, N_KNOWN };
void search_load(struct search *search, rill_scope *s, rill_tensor *known[N_KNOWN]);

/* The index of the nearest training image to each query; of equally near ones, the first. */
rill_tensor *find_nearest(rill_scope *s, rill_tensor *queries, rill_tensor *const known[N_KNOWN]);

/* Count and write the results for the test images from `first`. */
void search_record(struct search *search, size_t first, const int64_t nearest[], size_t count);

/* Complete the output and print the score. */
void search_close(struct search *search, bool writes);

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

#endif
