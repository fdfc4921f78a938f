/* The built-in backend. Its run() is called on workers, many at once, and is complete on return. It
 * declines only kinds that have a decomposition. */
#ifndef KERNELS_CPU_ENTRY_H
#define KERNELS_CPU_ENTRY_H

#include <rill/backend.h>

rill_backend_entry_fn cpu_backend_entry;

#endif
