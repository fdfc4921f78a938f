/* Element types. They carry TensorProto's numbers and the array API's names. */
#ifndef RILL_DTYPE_H
#define RILL_DTYPE_H

typedef enum rill_dtype {
    RILL_FLOAT32 = 1,
    RILL_FLOAT64 = 2,
    RILL_INT32 = 3,
    RILL_UINT8 = 4,
    RILL_INT16 = 5,
    RILL_INT8 = 6,
    RILL_INT64 = 9,
    RILL_BOOL = 10, /**< one byte; any value but 0 is true */
    RILL_BFLOAT16 = 14,
    RILL_UINT16 = 17,
    RILL_FLOAT16 = 19,
    RILL_UINT32 = 22,
    RILL_UINT64 = 23
} rill_dtype;

#endif
