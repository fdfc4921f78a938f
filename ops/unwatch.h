/* Ending a scope's watches, and every record and escape that depends on no other; see records.h. */
#ifndef OPS_UNWATCH_H
#define OPS_UNWATCH_H

#include "ops/scope.h"

void unwatch_all(rill_scope *s);

#endif
