/* Setting a new runtime up for the sanitizer that the program was built with, if any. */
#ifndef SCHEDULER_API_SANITIZE_H
#define SCHEDULER_API_SANITIZE_H

#include <rill/runtime.h>

/* Once it has its settings and its memory, and before it has any data. */
rill_status sanitize_runtime(rill_runtime *rt);

#endif
