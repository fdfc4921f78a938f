/* What the tests work out from the rows of the op table. */
#ifndef TESTS_TABLE_H
#define TESTS_TABLE_H

#include "ops/table.h"

#define ELEMENTWISE_HAS_GRADIENT(accepts, gives) (((accepts)&KIND_INEXACT) && (gives) != GIVES_BOOL)
#define REDUCTION_HAS_GRADIENT(gives) ((gives) != GIVES_BOOL && (gives) != GIVES_INDEX)

#endif
