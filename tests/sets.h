/* Small sets of images, in the scratch folder, for the examples to read. */
#ifndef TESTS_SETS_H
#define TESTS_SETS_H

#include "tests/test.h"

enum { QUERIES = 1100 };
#define SETS "train.gz train-labels test test-labels.gz"

void write_idx(const char *name, const uint32_t dims[], size_t rank, const void *values,
               size_t size);

/* Gives the output of `nearest` for the first `limit` queries, and returns its score. */
size_t write_sets(size_t limit, char *indices);

#endif
