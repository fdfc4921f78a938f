#include "tests/sets.h"

#include <zlib.h>

void write_idx(const char *name, const uint32_t dims[], size_t rank, const void *values,
               size_t size)
{
    gzFile file = gzopen(scratch(name), strstr(name, ".gz") ? "wb" : "wbT");
    gzwrite(file, (uint8_t[]){0, 0, 8, (uint8_t)rank}, 4);
    for (size_t i = 0; i < rank; i++)
        gzwrite(file, &(uint32_t){__builtin_bswap32(dims[i])}, 4);
    gzwrite(file, values, (unsigned)size);
    EXPECT(gzclose(file) == Z_OK);
}

enum { TRAIN = 300, PIXELS = 6 };

/* Few distinct values, so that ties are common. */
size_t write_sets(size_t limit, char *indices)
{
    static uint8_t images[TRAIN + QUERIES][PIXELS], labels[TRAIN + QUERIES];
    uint64_t seed = 1;
    for (size_t i = 0; i < TRAIN + QUERIES; i++) {
        labels[i] = (uint8_t)random_below(&seed, 3);
        for (size_t p = 0; p < PIXELS; p++)
            images[i][p] = (uint8_t)(85 * random_below(&seed, 4));
    }
    write_idx("train.gz", (uint32_t[]){TRAIN, 2, 3}, 3, images, sizeof *images * TRAIN);
    write_idx("train-labels", (uint32_t[]){TRAIN}, 1, labels, TRAIN);
    write_idx("test", (uint32_t[]){QUERIES, 2, 3}, 3, images + TRAIN, sizeof *images * QUERIES);
    write_idx("test-labels.gz", (uint32_t[]){QUERIES}, 1, labels + TRAIN, QUERIES);
    size_t correct = 0;
    for (size_t q = TRAIN; q < TRAIN + limit; q++) {
        size_t best = 0;
        for (int t = 0, least = INT32_MAX; t < TRAIN; t++) {
            int distance = 0;
            for (size_t p = 0; p < PIXELS; p++)
                distance += (images[q][p] - images[t][p]) * (images[q][p] - images[t][p]);
            if (distance < least)
                least = distance, best = (size_t)t;
        }
        correct += labels[best] == labels[q];
        indices += snprintf(indices, 8, "%zu\n", best);
    }
    return correct;
}
