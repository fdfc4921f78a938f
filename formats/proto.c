#include "formats/proto.h"

/* ---- Fields ---- */

struct field field_of(Wire__Tensor *message, rill_dtype dtype)
{
    size_t part = dtypes[dtype_real(dtype)].size;
#define FIELD(name) \
    ((struct field){&message->n_##name, &message->name, sizeof *message->name, part})
    switch (dtype) {
    case RILL_FLOAT32: return FIELD(float_val);
    case RILL_FLOAT64: return FIELD(double_val);
    case RILL_COMPLEX64: return FIELD(scomplex_val);
    case RILL_COMPLEX128: return FIELD(dcomplex_val);
    case RILL_FLOAT16:
    case RILL_BFLOAT16: return FIELD(half_val);
    case RILL_BOOL: return FIELD(bool_val);
    case RILL_INT64: return FIELD(int64_val);
    case RILL_UINT32: return FIELD(uint32_val);
    case RILL_UINT64: return FIELD(uint64_val);
    case RILL_STRING: return FIELD(string_val);
    case RILL_RESOURCE: return FIELD(resource_handle_val);
    case RILL_VARIANT: return FIELD(variant_val);
    default:
        return dtype_is(dtype, RILL_KIND_FLOAT8)
                   ? (struct field){&message->float8_val.len, &message->float8_val.data, 1, 1}
                   : FIELD(int_val);
    }
}

/* ---- Messages ---- */

struct allowance {
    size_t left;
    rill_status status;
};

static void *allocate(void *context, size_t bytes)
{
    struct allowance *allowance = context;
    void *memory = bytes <= allowance->left ? malloc(MAX(bytes, 1)) : NULL;
    if (!memory)
        allowance->status = bytes <= allowance->left ? RILL_ERR_MEMORY : RILL_ERR_LIMIT;
    allowance->left -= MIN(bytes, allowance->left);
    return memory;
}

static void release(void *context, void *memory)
{
    (void)context;
    free(memory);
}

rill_status proto_check_size(size_t bytes)
{
    return bytes <= LARGEST_MESSAGE
               ? RILL_OK
               : rill_fail(RILL_ERR_LIMIT, "%zu bytes are over protobuf's limit of 2 GiB", bytes);
}

void *proto_unpack(const ProtobufCMessageDescriptor *type, ProtobufCBinaryData bytes,
                   size_t max_header)
{
    enum { WIDEST_VALUE = 8, ONE_MESSAGE = 4096 };
    struct allowance allowance = {WIDEST_VALUE * bytes.len + ONE_MESSAGE +
                                  MIN(max_header, PTRDIFF_MAX)};
    void *message =
        protobuf_c_message_unpack(type, &(ProtobufCAllocator){allocate, release, &allowance},
                                  bytes.len, bytes.len ? bytes.data : (const uint8_t *)"");
    if (!message && allowance.status == RILL_ERR_MEMORY)
        fail_memory(bytes.len, "a protobuf message");
    else if (!message && allowance.status)
        rill_fail(RILL_ERR_LIMIT, "the list of its fields is over the limit max_header, %zu",
                  max_header);
    else if (!message)
        rill_fail(RILL_ERR_FORMAT,
                  "it is no %s in protobuf: a field is truncated, is a group, or has the wrong "
                  "wire type",
                  type->short_name);
    return message;
}

void proto_free(void *message)
{
    protobuf_c_message_free_unpacked(message, &(ProtobufCAllocator){allocate, release, NULL});
}

rill_status proto_pack(const void *message, ProtobufCBinaryData *bytes)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    uint8_t *data = proto_check_size(size) ? NULL : alloc_zeroed(size, 1, "a protobuf message");
    *bytes = (ProtobufCBinaryData){data ? protobuf_c_message_pack(message, data) : 0, data};
    return data ? RILL_OK : last_error()->status;
}

/* ---- Shapes ---- */

void shape_from_wire(rill_dims *dims, Wire__Shape *const parts[], size_t n)
{
    dims->rank = 0;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < parts[i]->n_dim; j++, dims->rank++)
            dims->at[MIN(dims->rank, MAX_RANK - 1)] = parts[i]->dim[j]->size;
}

bool rank_is_unknown(Wire__Shape *const parts[], size_t n)
{
    bool is_flagged = false, has_sizes = false;
    for (size_t i = 0; i < n; i++) {
        is_flagged |= parts[i]->unknown_rank != 0;
        has_sizes |= parts[i]->n_dim > 0;
    }
    return is_flagged && !has_sizes;
}

Wire__Shape *shape_to_wire(rill_shape shape)
{
    Wire__Shape *wire = alloc_zeroed(
        1, sizeof *wire + shape.rank * (sizeof(void *) + sizeof(Wire__Dim)), "a shape");
    if (!wire)
        return NULL;
    wire__shape__init(wire);
    wire->n_dim = shape.rank;
    wire->dim = (Wire__Dim **)(wire + 1);
    for (size_t i = 0; i < shape.rank; i++) {
        wire__dim__init(wire->dim[i] = (Wire__Dim *)(wire->dim + shape.rank) + i);
        wire->dim[i]->size = shape.dims[i];
    }
    return wire;
}

rill_status rill_shape_from_proto(const void *bytes, size_t size, rill_dims *dims)
{
    if (!dims || (size && !bytes))
        return rill_fail(RILL_ERR_INVALID, "%s: `dims` or `bytes` is NULL", __func__);
    Wire__Shape *wire = proto_check_size(size)
                            ? NULL
                            : proto_unpack(&wire__shape__descriptor,
                                           (ProtobufCBinaryData){size, (uint8_t *)bytes}, MIB);
    if (!wire)
        return rill_fail(last_error()->status, "%s: %s", __func__, rill_last_error());
    rill_dims found;
    shape_from_wire(&found, &wire, 1);
    rill_status status = rank_is_unknown(&wire, 1)
                             ? rill_fail(RILL_ERR_FORMAT, "%s: its rank is unknown", __func__)
                             : shape_check_pure(__func__, dims_shape(&found));
    proto_free(wire);
    if (!status)
        dims_set(dims, dims_shape(&found));
    return status == RILL_ERR_INVALID ? rill_fail(RILL_ERR_FORMAT, "%s", rill_last_error())
                                      : status;
}

rill_status rill_shape_to_proto(rill_shape shape, void **bytes, size_t *size)
{
    if (!bytes || !size)
        return rill_fail(RILL_ERR_INVALID, "%s: `bytes` or `size` is NULL", __func__);
    ProtobufCBinaryData packed = {0};
    Wire__Shape *wire = shape_check_pure(__func__, shape) ? NULL : shape_to_wire(shape);
    rill_status status = wire ? proto_pack(wire, &packed) : last_error()->status;
    free(wire);
    *bytes = packed.data;
    *size = packed.len;
    return status;
}
