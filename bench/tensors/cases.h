/* Rill's side of the tensor benchmarks. bench/tensor_cases.py has the peers' under the same names.
 */
#ifndef BENCH_TENSORS_CASES_H
#define BENCH_TENSORS_CASES_H

#include <rill/rill.h>

/* The inputs are retained, and a case may replace them. */
typedef rill_tensor *case_fn(rill_scope *s, rill_tensor *in[]);

case_fn *case_named(const char *name);

/* Free what a case has kept between its calls. */
void case_end(void);

/* What the workers can do at most, by loops that use nothing of Rill's but its threads. */
double most_bytes_per_second(rill_runtime *rt);
double most_flops(rill_runtime *rt);

#endif
