/* Where tensors' bytes are, and who allocates, counts and logs the host memory of data. */
#ifndef RILL_STORAGE_H
#define RILL_STORAGE_H

#include <rill/tensor.h>

RILL_BEGIN_DECLS

/**
 * For rill_options. The struct and its name are copied, but its functions and `context` must
 * outlive every datum and tensor, even those that outlive the runtime. The functions run on any
 * thread, several at once, and may not call Rill.
 */
typedef struct rill_allocator {
    size_t size;
    const char *name RILL_ZERO; /**< 63 printable ASCII characters at most, without " or \ */
    /** `bytes` is a multiple of 64, and not 0. Gives memory aligned to 64 bytes, or NULL. */
    void *(*allocate)(size_t bytes, void *context)RILL_ZERO;
    /** Leave this and `allocate` NULL to keep Rill's own allocator. */
    void (*release)(void *memory, size_t bytes, void *context) RILL_ZERO;
    void *context RILL_ZERO;
    size_t track RILL_ZERO; /**< 1 numbers the allocations and counts their bytes */
    /** Gets a line, with no newline, for each allocation and release. Implies `track`. */
    void (*log)(const char *line, void *context) RILL_ZERO;
} rill_allocator;

#define RILL_ALLOCATOR(...) RILL_SIZED(rill_allocator, __VA_ARGS__)

/** The tracked bytes that are allocated now, and the most there have been. Either may be NULL. */
RILL_API rill_status rill_allocator_usage(const rill_runtime *rt, size_t *in_use, size_t *peak);

/**
 * Whether both are views of one buffer, even of different parts. A tensor that is made empty has
 * no buffer, nor has an error or an op that is held back. Starts nothing and does not wait.
 */
RILL_API bool rill_shares_buffer(const rill_tensor *a, const rill_tensor *b);

/** A tensor's storage. The buffer is all that a view keeps alive. Pointers last as long as `t`. */
typedef struct rill_storage {
    size_t size;
    const void *address RILL_ZERO;    /**< of the first element; NULL if that is not on the host */
    size_t total_bytes RILL_ZERO;     /**< of the elements; a string has 24, plus its length */
    size_t requested_bytes RILL_ZERO; /**< of the buffer */
    size_t allocated_bytes RILL_ZERO; /**< of the buffer if it is tracked, or else total_bytes */
    const char *allocator RILL_ZERO;  /**< its name; "" with no buffer */
    uint64_t allocation_id RILL_ZERO; /**< from 1; 0 unless it is tracked */
    int64_t references RILL_ZERO;     /**< tensors and data handles on the buffer; -1 for a slice */
    bool initialized RILL_ZERO;       /**< it has a buffer, or no elements */
    bool single_reference RILL_ZERO;  /**< nothing else has the buffer, and Rill owns that */
    bool aligned RILL_ZERO;           /**< to 64 bytes; strings and empty tensors always are */
    bool device_owned RILL_ZERO;      /**< `address` is a device's, and ends with the runtime */
    uint8_t reserved[4] RILL_ZERO;
    const int64_t *strides RILL_ZERO; /**< of each axis, in elements */
} rill_storage;

/**
 * Fill `storage`, whose `size` the caller has set. Waits for a value that is being computed. An op
 * that is held back stays so, and is not initialized, unless it gives strings, which are measured.
 */
RILL_API rill_status rill_storage_of(rill_tensor *t, rill_storage *storage);

/** The same as the text of TensorFlow's TensorDescription. Undo with free(). NULL on failure. */
RILL_API char *rill_storage_text(rill_tensor *t);

RILL_END_DECLS
#endif
