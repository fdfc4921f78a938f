/* What the reader and the writer of TensorProto share. */
#ifndef FORMATS_PROTO_H
#define FORMATS_PROTO_H

#include "formats/common/format.h"
#include "formats/tensor.pb-c.h"

#define LARGEST_MESSAGE ((size_t)INT32_MAX)

/* What a tensor within a tensor costs its reader, beyond its elements. */
enum { TENSOR_OVERHEAD = 1024 };

/* A dtype's typed field within a message. A complex element is two values. */
struct field {
    size_t *count;
    void *pointer; /* to the field's pointer to its values */
    size_t width;  /* of a value in the message */
    size_t part;   /* of one in a tensor */
};

struct field field_of(Wire__Tensor *message, rill_dtype dtype);

/* Each field costs protobuf-c tens of bytes, and all those count as the header. NULL on failure.
 * Undo with proto_free(), which accepts NULL. */
void *proto_unpack(const ProtobufCMessageDescriptor *type, ProtobufCBinaryData bytes,
                   size_t max_header);
void proto_free(void *message);

/* Refuses what protobuf could not read back. */
rill_status proto_check_size(size_t bytes);

/* Into new memory; undo `bytes->data` with free(). */
rill_status proto_pack(const void *message, ProtobufCBinaryData *bytes);

/* The parts of a shape, merged. The rank counts on past the room for sizes. */
void shape_from_wire(rill_dims *dims, Wire__Shape *const parts[], size_t n);

/* As in TensorFlow, sizes outweigh the flag. */
bool rank_is_unknown(Wire__Shape *const parts[], size_t n);

/* One block, that free() undoes. NULL on failure. */
Wire__Shape *shape_to_wire(rill_shape shape);

static inline ProtobufCBinaryData bytes_of(rill_string string)
{
    return (ProtobufCBinaryData){string.length, (uint8_t *)string.bytes};
}

static inline rill_string string_of(ProtobufCBinaryData bytes)
{
    return (rill_string){(const char *)bytes.data, bytes.len};
}

rill_status proto_write(FILE *out, const struct saving *saving);

#endif
