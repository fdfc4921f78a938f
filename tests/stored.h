/* Tensors of every dtype, and their trips through the file formats. */
#ifndef TESTS_STORED_H
#define TESTS_STORED_H

#include "tests/array.h"

/* Each way to save. */
struct way {
    const char *extension;
    rill_save_options options;
};

enum { N_WAYS = 7, LAST_DTYPE = 30 };
extern const struct way ways[N_WAYS];

/* Where save() puts `t`, under the name "t". */
const char *path_for(const struct way *way);
rill_status save(const struct way *way, rill_tensor *t);

/* Any bits, in `s`. If `tame`, there is nothing that npy's strings or JSON cannot hold. */
rill_tensor *random_tensor(rill_dtype dtype, rill_shape shape, uint64_t *seed, bool tame);

/* The same dtype, shape and bits, or the same objects. */
void expect_same(rill_tensor *actual, rill_tensor *expected);

/* The one tensor of a file's bytes, in `s`. */
rill_tensor *load_bytes(const void *bytes, size_t size, const rill_file_options *options);

/* A whole file, to be freed. */
rill_string read_bytes(const char *path);

#endif
