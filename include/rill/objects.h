/* The elements of string, resource and variant tensors.
 *
 * rill_from() copies what they point to. What rill_read() gives points into the tensor, and is
 * valid as long as it is. A zeroed element is an empty one.
 */
#ifndef RILL_OBJECTS_H
#define RILL_OBJECTS_H

#include <rill/tensor.h>

RILL_BEGIN_DECLS

/** An element of RILL_STRING: any bytes. A tensor's copy is followed by a NUL. */
typedef struct rill_string {
    const char *bytes;
    size_t length;
} rill_string;

/** Names state that is held elsewhere. An element of RILL_RESOURCE is a pointer to one. */
typedef struct rill_resource {
    rill_string device, container, name, type_name;
    uint64_t hash;
    size_t count; /**< of dtypes and of shapes */
    const rill_dtype *dtypes;
    const rill_shape *shapes;
} rill_resource;

/** A kind of value for variants to hold. It must outlast them. Its functions serve any thread. */
typedef struct rill_variant_type {
    size_t size;
    const char *name RILL_ZERO;
    /* Those that return a pointer fail with NULL, after rill_fail(). */
    void *(*copy)(const void *value)RILL_ZERO;
    void (*free)(void *value) RILL_ZERO;
    /* The rest are optional. */
    bool (*equal)(const void *a, const void *b) RILL_ZERO;
    char *(*print)(const void *value)RILL_ZERO; /**< from malloc() */
    /** Part 0 is the metadata, a string of rank 0; the others are any tensors. Then NULL. */
    rill_tensor *(*encode)(rill_scope *s, const void *value, size_t part)RILL_ZERO;
    void *(*decode)(rill_tensor *const parts[], size_t n)RILL_ZERO;
} rill_variant_type;

/** An element of RILL_VARIANT. */
typedef struct rill_variant {
    const rill_variant_type *type;
    const void *value;
} rill_variant;

/** Let the runtime decode this type. Another type of the same name is refused. */
RILL_API rill_status rill_variant_register(rill_runtime *rt, const rill_variant_type *type);

/** NULL if there is none. "tensorflow::Tensor" is built in; its value is a rill_tensor. */
RILL_API const rill_variant_type *rill_variant_find(rill_runtime *rt, const char *name);

/** A variant of rank 0, from the parts that a registered type's `encode` gave. */
RILL_API rill_tensor *rill_variant_decode(rill_scope *s, const char *name,
                                          rill_tensor *const parts[], size_t n);

RILL_END_DECLS
#endif
