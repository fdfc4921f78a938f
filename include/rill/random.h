/* Random numbers, which are not fit for cryptography. These are ops; see ops.h.
 *
 * Number N of a stream is a function of its seed and N alone, so it is the same for any worker
 * count and device.
 */
#ifndef RILL_RANDOM_H
#define RILL_RANDOM_H

#include <rill/tensor.h>

RILL_BEGIN_DECLS

/** A stream, for one thread at a time. Start with {seed}. Each op advances `counter`. */
typedef struct rill_random {
    uint64_t seed;
    uint64_t counter RILL_ZERO;
} rill_random;

/** uint64, with every bit random. */
RILL_API rill_tensor *rill_random_bits(rill_scope *s, rill_random *stream, rill_shape shape);

/** Floats in [0, 1), with as many random bits as the dtype has digits. */
RILL_API rill_tensor *rill_random_uniform(rill_scope *s, rill_random *stream, rill_dtype dtype,
                                          rill_shape shape);

/** Mean 0 and variance 1. Devices may differ in the last places, as their logarithms do. */
RILL_API rill_tensor *rill_random_normal(rill_scope *s, rill_random *stream, rill_dtype dtype,
                                         rill_shape shape);

/** Integers from `low`, short of `high`, each as likely as any other. */
RILL_API rill_tensor *rill_random_integers(rill_scope *s, rill_random *stream, rill_dtype dtype,
                                           rill_shape shape, int64_t low, int64_t high);
RILL_API rill_tensor *rill_random_integers_uint64(rill_scope *s, rill_random *stream,
                                                  rill_dtype dtype, rill_shape shape, uint64_t low,
                                                  uint64_t high);

/** The int64 numbers from 0, short of `count`, shuffled. */
RILL_API rill_tensor *rill_random_permutation(rill_scope *s, rill_random *stream, int64_t count);

/* ---- Keys. A key is a tensor of one uint64, or a rill_scalar. It gives the numbers of a new
 * stream with that seed, and gives the same ones each time. A program can take a key as an input.
 * ---- */

/** `count` new keys, as a vector. They are independent of each other and of what `key` draws. */
RILL_API rill_tensor *rill_key_split(rill_scope *s, rill_tensor *key, int64_t count);

/** As the ops above. */
RILL_API rill_tensor *rill_key_bits(rill_scope *s, rill_tensor *key, rill_shape shape);
RILL_API rill_tensor *rill_key_uniform(rill_scope *s, rill_tensor *key, rill_dtype dtype,
                                       rill_shape shape);
RILL_API rill_tensor *rill_key_normal(rill_scope *s, rill_tensor *key, rill_dtype dtype,
                                      rill_shape shape);
RILL_API rill_tensor *rill_key_integers(rill_scope *s, rill_tensor *key, rill_dtype dtype,
                                        rill_shape shape, int64_t low, int64_t high);
RILL_API rill_tensor *rill_key_integers_uint64(rill_scope *s, rill_tensor *key, rill_dtype dtype,
                                               rill_shape shape, uint64_t low, uint64_t high);

RILL_END_DECLS
#endif
