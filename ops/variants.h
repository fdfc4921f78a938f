/* The types of variants: their registry, and the one that is built in. */
#ifndef OPS_VARIANTS_H
#define OPS_VARIANTS_H

#include <rill/objects.h>

/* The built-in variant, whose value is a tensor. */
extern const rill_variant_type tensor_variant;

/* Fails if a variant's type lacks what every type needs. */
rill_status variant_type_check(const rill_variant_type *type);

/* The status for a type's function that gave NULL. `serial` is last_error()'s from before the call.
 * If the function has set no message, this fails with `otherwise`. */
rill_status variant_gave_null(uint64_t serial, rill_status otherwise);

#endif
