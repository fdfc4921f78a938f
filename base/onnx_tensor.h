/* ONNX's element types and its TensorProto, which is in models and also a file of its own. */
#ifndef BASE_ONNX_TENSOR_H
#define BASE_ONNX_TENSOR_H

#include "base/region.h"
#include "base/shape.h"
#include "base/wire.h"

#include <rill/objects.h>

/* 0 if Rill has none for this type. */
rill_dtype onnx_dtype(int64_t type);

/* Rill's name for it, or else ONNX's. */
const char *onnx_type_name(int64_t type);

struct onnx_tensor {
    struct span message, name;
    int64_t type;
    rill_dtype dtype; /* 0 if Rill has none, and then its size is not checked */
    uint64_t count;
    uint64_t stored; /* the bytes of its raw values, in which two of 4 bits share one */
    bool is_raw, is_external;
    struct span raw;      /* in the wire's source, unless it is external */
    struct span location; /* the name of the file that has them, if it is */
};

/* Check it, and read all but its values. */
rill_status onnx_tensor_describe(struct wire *w, struct span message, struct onnx_tensor *t,
                                 rill_dims *dims);

struct onnx_filling {
    struct wire *w;
    const struct onnx_tensor *t;
    const struct source *raw; /* which holds `t->raw` */
};

/* A rill_fill_fn, whose context is a `struct onnx_filling`. */
rill_status onnx_tensor_fill(void *values, size_t bytes, void *filling);

/* The same for strings, which lie in `region`. NULL on failure. */
rill_string *onnx_tensor_strings(struct wire *w, const struct onnx_tensor *t,
                                 struct region *region);

#endif
