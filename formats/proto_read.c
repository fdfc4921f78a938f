/* From a TensorProto to a tensor, a level of nesting at a time. */
#include "formats/proto.h"

/* A few bytes can stand for a tensor of any size, so all that is made is charged first. */
struct decoder {
    rill_scope *s;
    const rill_file *file;
    uint64_t charged;
    size_t depth;
};

static rill_status charge(struct decoder *decoder, uint64_t bytes)
{
    decoder->charged += MIN(bytes, UINT64_MAX - decoder->charged);
    return CHECK_LIMIT(&decoder->file->options, max_bytes, decoder->charged, "its size in bytes");
}

/* Content of any other length than one element's is refused as it is decoded. */
static bool has_one_value(Wire__Tensor *message)
{
    struct field field = field_of(message, message->dtype);
    return message->tensor_content.len || *field.count * field.part == dtypes[message->dtype].size;
}

static rill_status describe(const rill_file *file, Wire__Tensor *message, struct member *member)
{
    enum { FIRST_REFERENCE = 101, LAST_REFERENCE = 133 };
    if (!dtype_is_valid(member->entry.dtype = message->dtype))
        return rill_fail(RILL_ERR_FORMAT, "its dtype, %d, is %s", (int)message->dtype,
                         !message->dtype ? "unset; it may be truncated"
                         : message->dtype >= FIRST_REFERENCE && message->dtype <= LAST_REFERENCE
                             ? "an obsolete reference type"
                             : "unknown");
    if (rank_is_unknown(message->tensor_shape, message->n_tensor_shape) && !has_one_value(message))
        return rill_fail(RILL_ERR_FORMAT,
                         "its rank is unknown, and it does not have a scalar's one value");
    rill_dims dims;
    shape_from_wire(&dims, message->tensor_shape, message->n_tensor_shape);
    return member_set_shape(file, member, dims_shape(&dims));
}

/* ---- Numbers ---- */

static rill_status copy_content(void *values, size_t bytes, void *context)
{
    const Wire__Tensor *message = context;
    memcpy(values, message->tensor_content.data, bytes);
    for (size_t i = 0; message->dtype == RILL_BOOL && i < bytes; i++)
        if (((uint8_t *)values)[i] > 1)
            return rill_fail(RILL_ERR_FORMAT, "bool %zu is the byte %u, not 0 or 1", i,
                             ((uint8_t *)values)[i]);
    return RILL_OK;
}

/* Values keep their low bits. The last element repeats to the end; with none, all are zero. */
static rill_status copy_field(void *values, size_t bytes, void *context)
{
    Wire__Tensor *message = context;
    struct field field = field_of(message, message->dtype);
    size_t size = dtypes[message->dtype].size, given = MIN(*field.count * field.part, bytes);
    given -= given % size;
    const char *from;
    char *to = values;
    memcpy(&from, field.pointer, sizeof from);
    for (size_t i = 0; i < given / field.part; i++) {
        if (message->dtype == RILL_BOOL)
            to[i] = (char)(message->bool_val[i] != 0);
        else
            memcpy(to + i * field.part, from + i * field.width, field.part);
    }
    if (!given) {
        memset(to, 0, bytes);
        return RILL_OK;
    }
    for (size_t start = given - size, length; given < bytes; given += length)
        memcpy(to + given, to + start, length = MIN(given - start, bytes - given));
    return RILL_OK;
}

static rill_tensor *decode_numbers(rill_scope *s, Wire__Tensor *message, rill_shape shape,
                                   size_t bytes)
{
    size_t content = bytes ? message->tensor_content.len : 0;
    if (!content || content == bytes)
        return rill_from_callback(s, message->dtype, shape, content ? copy_content : copy_field,
                                  message);
    rill_fail(RILL_ERR_FORMAT, "%s of shape %s takes %zu bytes, and tensor_content has %zu",
              dtypes[message->dtype].name, SHAPE_TEXT(shape), bytes, content);
    return NULL;
}

/* ---- Objects, each of which is stored as a string of bytes ---- */

static bool take_varint(rill_string *from, size_t *value)
{
    *value = 0;
    for (unsigned shift = 0; from->length && shift < 63; shift += 7) {
        unsigned char byte = (unsigned char)*from->bytes++;
        from->length--;
        *value |= (size_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* All the lengths come first, and then all the bytes. */
static rill_status split_content(rill_string content, rill_string items[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!take_varint(&content, &items[i].length))
            return rill_fail(RILL_ERR_FORMAT, "tensor_content has no length for element %zu", i);
    for (size_t i = 0; i < count; i++) {
        if (items[i].length > content.length)
            return rill_fail(RILL_ERR_FORMAT, "tensor_content is too short for element %zu", i);
        items[i].bytes = content.bytes;
        content = (rill_string){content.bytes + items[i].length, content.length - items[i].length};
    }
    return content.length
               ? rill_fail(RILL_ERR_FORMAT,
                           "%zu trailing bytes follow the last element of tensor_content",
                           content.length)
               : RILL_OK;
}

/* `*given` counts those that are there. The last string repeats, and other objects are blank. */
static rill_status list_items(struct decoder *decoder, Wire__Tensor *message, rill_string items[],
                              size_t count, size_t *given)
{
    rill_status status = RILL_OK;
    if (count && message->tensor_content.len) {
        status = split_content(string_of(message->tensor_content), items, *given = count);
    } else {
        struct field field = field_of(message, message->dtype);
        const ProtobufCBinaryData *stored = *(ProtobufCBinaryData **)field.pointer;
        size_t n = *field.count;
        *given = n && message->dtype == RILL_STRING ? count : MIN(n, count);
        for (size_t i = 0; i < *given; i++)
            items[i] = string_of(stored[MIN(i, n - 1)]);
    }
    for (size_t i = 0; !status && i < *given; i++)
        status = charge(decoder, items[i].length);
    return status;
}

static rill_tensor *resource_tensor(rill_scope *s, const Wire__Resource *wire, rill_dtype types[],
                                    rill_shape shapes[], int64_t *sizes)
{
    for (size_t i = 0; i < wire->n_dtypes_and_shapes; i++) {
        const Wire__Typed *typed = wire->dtypes_and_shapes[i];
        rill_dims dims;
        shape_from_wire(&dims, typed->shape, typed->n_shape);
        if (rank_is_unknown(typed->shape, typed->n_shape)
                ? rill_fail(RILL_ERR_UNSUPPORTED, "a resource's shape has an unknown rank")
                : shape_check_rank("a resource's shape", dims_shape(&dims)))
            return NULL;
        types[i] = typed->dtype;
        shapes[i] = (rill_shape){dims.rank, sizes};
        sizes = mempcpy(sizes, dims.at, dims.rank * sizeof *sizes);
    }
    const rill_resource *resource = &(rill_resource){
        .device = string_of(wire->device),
        .container = string_of(wire->container),
        .name = string_of(wire->name),
        .type_name = string_of(wire->maybe_type_name),
        .hash = wire->hash_code,
        .count = wire->n_dtypes_and_shapes,
        .dtypes = types,
        .shapes = shapes,
    };
    return rill_from(s, RILL_RESOURCE, RILL_SHAPE_SCALAR, &resource, sizeof(void *));
}

static rill_tensor *decode_resource(struct decoder *decoder, rill_string bytes)
{
    enum { SHORTEST_DIM = 2 };
    Wire__Resource *wire = proto_unpack(&wire__resource__descriptor, bytes_of(bytes),
                                        decoder->file->options.max_header);
    size_t n = wire ? wire->n_dtypes_and_shapes : 0;
    rill_dtype *types = wire ? alloc_zeroed(n, sizeof *types, "a resource") : NULL;
    rill_shape *shapes = types ? alloc_zeroed(n, sizeof *shapes, "a resource") : NULL;
    int64_t *sizes =
        shapes ? alloc_zeroed(bytes.length / SHORTEST_DIM, sizeof *sizes, "a resource") : NULL;
    rill_tensor *t = sizes ? resource_tensor(decoder->s, wire, types, shapes, sizes) : NULL;
    free(sizes);
    free(shapes);
    free(types);
    proto_free(wire);
    return t;
}

static rill_tensor *decode(struct decoder *decoder, Wire__Tensor *message, rill_shape shape);

static rill_tensor *decode_nested(struct decoder *decoder, ProtobufCBinaryData bytes)
{
    struct member member = {0};
    Wire__Tensor *message = NULL;
    rill_tensor *t = NULL;
    if (!CHECK_LIMIT(&decoder->file->options, max_nesting, ++decoder->depth, "its nesting") &&
        !charge(decoder, TENSOR_OVERHEAD + bytes.len) &&
        (message =
             proto_unpack(&wire__tensor__descriptor, bytes, decoder->file->options.max_header)) &&
        !describe(decoder->file, message, &member))
        t = decode(decoder, message, member.entry.shape);
    decoder->depth--;
    free((void *)member.entry.shape.dims);
    proto_free(message);
    return t && !rill_status_of(t) ? t : NULL;
}

static rill_tensor *variant_tensor(struct decoder *decoder, const Wire__Variant *wire,
                                   const char *name, rill_tensor *parts[])
{
    if (!wire->type_name.len)
        return rill_zeros(decoder->s, RILL_VARIANT, RILL_SHAPE_SCALAR);
    if (strlen(name) != wire->type_name.len) {
        rill_fail(RILL_ERR_FORMAT, "a variant's type has a NUL in its name");
        return NULL;
    }
    rill_string metadata = string_of(wire->metadata);
    parts[0] = rill_from(decoder->s, RILL_STRING, RILL_SHAPE_SCALAR, &metadata, sizeof metadata);
    for (size_t i = 0; i < wire->n_tensors; i++)
        if (!(parts[i + 1] = decode_nested(decoder, wire->tensors[i])))
            return NULL;
    return rill_variant_decode(decoder->s, name, parts, wire->n_tensors + 1);
}

static rill_tensor *decode_variant(struct decoder *decoder, rill_string bytes)
{
    Wire__Variant *wire = proto_unpack(&wire__variant__descriptor, bytes_of(bytes),
                                       decoder->file->options.max_header);
    char *name = wire ? alloc_zeroed(wire->type_name.len + 1, 1, "a variant") : NULL;
    rill_tensor **parts =
        name ? alloc_zeroed(wire->n_tensors + 1, sizeof(void *), "a variant") : NULL;
    if (parts && wire->type_name.len)
        memcpy(name, wire->type_name.data, wire->type_name.len);
    rill_tensor *t = parts ? variant_tensor(decoder, wire, name, parts) : NULL;
    free(parts);
    free(name);
    proto_free(wire);
    return t;
}

/* Each element points into a tensor of its own, which the scope keeps. */
static rill_status decode_items(struct decoder *decoder, rill_dtype dtype,
                                const rill_string items[], size_t given, char *elements)
{
    size_t size = dtypes[dtype].size;
    for (size_t i = 0; i < given; i++) {
        if (!items[i].length)
            continue;
        rill_tensor *one = charge(decoder, TENSOR_OVERHEAD) ? NULL
                           : dtype == RILL_VARIANT          ? decode_variant(decoder, items[i])
                                                            : decode_resource(decoder, items[i]);
        if (!one || rill_read(one, elements + i * size, size))
            return last_error()->status;
    }
    return RILL_OK;
}

static rill_tensor *decode_objects(struct decoder *decoder, Wire__Tensor *message, rill_shape shape,
                                   size_t bytes)
{
    size_t count = (size_t)shape_count(shape), given;
    rill_dtype dtype = message->dtype;
    rill_string *items = alloc_zeroed(count, sizeof *items, "objects");
    void *elements = !items || dtype == RILL_STRING ? items : alloc_zeroed(bytes, 1, "objects");
    rill_tensor *t = NULL;
    if (elements && !list_items(decoder, message, items, count, &given) &&
        (dtype == RILL_STRING || !decode_items(decoder, dtype, items, given, elements)))
        t = rill_from(decoder->s, dtype, shape, elements, bytes);
    if (elements != items)
        free(elements);
    free(items);
    return t;
}

static rill_tensor *decode(struct decoder *decoder, Wire__Tensor *message, rill_shape shape)
{
    size_t bytes = (size_t)shape_count(shape) * dtypes[message->dtype].size;
    return charge(decoder, bytes) ? NULL
           : dtype_is(message->dtype, KIND_OBJECT)
               ? decode_objects(decoder, message, shape, bytes)
               : decode_numbers(decoder->s, message, shape, bytes);
}

/* ---- The format ---- */

static rill_status open_proto(rill_file *file)
{
    struct stream stream = source_stream(&file->source, 0);
    size_t size = file->source.size;
    char *bytes = proto_check_size(size) ? NULL : stream_take(&stream, size, "the message");
    if (bytes)
        file->state = proto_unpack(&wire__tensor__descriptor, bytes_of((rill_string){bytes, size}),
                                   file->options.max_header);
    free(bytes);
    struct member *member = file->state ? file_add(file, NULL) : NULL;
    return member ? describe(file, file->state, member) : last_error()->status;
}

static rill_tensor *load(rill_scope *s, rill_file *file, const struct member *member)
{
    return decode(&(struct decoder){s, file}, file->state, member->entry.shape);
}

const struct format proto_format = {
    .name = "TensorProto",
    .extension = ".pb",
    .has_typed_fields = true,
    .is_all_header = true,
    .holds = dtype_is_valid,
    .open = open_proto,
    .load = load,
    .close = proto_free,
    .write = proto_write,
};
