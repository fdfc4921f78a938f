/* The part of DLPack 1.1's ABI that Rill uses. It is described at
 * https://dmlc.github.io/dlpack/latest/c_api.html */
#ifndef FORMATS_DLPACK_H
#define FORMATS_DLPACK_H

#include <stdint.h>

enum { DL_MAJOR = 1, DL_MINOR = 1 };
enum { DL_READ_ONLY = 1, DL_IS_COPIED = 2 };
enum { DL_CPU = 1, DL_CUDA_HOST = 3, DL_ROCM_HOST = 11 }; /* the last two are pinned host memory */

struct dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *dims;
    int64_t *strides; /* in elements; NULL means row-major */
    uint64_t byte_offset;
};

/* Under another major version, only the first three fields are sure to be the same. */
struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct DLManagedTensorVersioned *self); /* may be NULL */
    uint64_t flags;
    struct dl_tensor tensor;
};

#endif
