/* The CPU takes attention whole, so its decomposition must be asked for. */
#ifndef TESTS_DECOMPOSED_H
#define TESTS_DECOMPOSED_H

#include <rill/rill.h>

/* What a backend that declines rill_cached_attention() gives, or rill_attention() if there is no
 * `length`. It is in the test's scope, and has no gradient. */
rill_tensor *decomposed_attention(rill_tensor *q, rill_tensor *k, rill_tensor *v,
                                  rill_tensor *length, rill_tensor *mask, bool causal,
                                  double scale);

#endif
