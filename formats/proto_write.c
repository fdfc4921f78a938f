/* From a tensor to a TensorProto. */
#include "formats/proto.h"

/* protobuf-c unpacks a message of a little under 2^27 fields. Each object takes one. */
enum { MOST_FIELDS = (1 << 27) - 32 };

/* A message, and the memory that it points into. */
struct draft {
    Wire__Tensor message;
    Wire__Shape *shape;
    struct values values;
    ProtobufCBinaryData *items; /* an object's bytes; owned, unless they are a string's */
    void *payload;
};

/* What the reader will count against its limits. */
struct encoder {
    size_t depth;
    uint64_t charged;
};

static rill_status draft_make(struct draft *draft, rill_tensor *t, bool typed,
                              struct encoder *encoder);

static void draft_free(struct draft *draft)
{
    bool owns_items = draft->items && draft->message.dtype != RILL_STRING;
    for (size_t i = 0; owns_items && i < draft->values.count; i++)
        free(draft->items[i].data);
    free(draft->items);
    free(draft->payload);
    free(draft->shape);
    values_release(&draft->values);
}

/* ---- Objects ---- */

static rill_status pack_resource(const rill_resource *resource, ProtobufCBinaryData *out)
{
    for (size_t i = 0; i < resource->count; i++)
        if (shape_check_rank("a resource's shape", resource->shapes[i]))
            return last_error()->status;
    struct typed {
        Wire__Typed wire;
        Wire__Shape *shape;
    } *all = alloc_zeroed(resource->count, sizeof *all, "a resource");
    Wire__Resource wire = WIRE__RESOURCE__INIT;
    wire.device = bytes_of(resource->device);
    wire.container = bytes_of(resource->container);
    wire.name = bytes_of(resource->name);
    wire.hash_code = resource->hash;
    wire.maybe_type_name = bytes_of(resource->type_name);
    wire.dtypes_and_shapes =
        all ? alloc_zeroed(resource->count, sizeof(void *), "a resource") : NULL;
    size_t n = 0;
    for (; wire.dtypes_and_shapes && n < resource->count &&
           (all[n].shape = shape_to_wire(resource->shapes[n]));
         n++) {
        wire__typed__init(wire.dtypes_and_shapes[n] = &all[n].wire);
        all[n].wire.dtype = (int32_t)resource->dtypes[n];
        all[n].wire.n_shape = 1;
        all[n].wire.shape = &all[n].shape;
    }
    wire.n_dtypes_and_shapes = n;
    rill_status status =
        wire.dtypes_and_shapes && n == resource->count ? proto_pack(&wire, out) : RILL_ERR_MEMORY;
    while (n)
        free(all[--n].shape);
    free(wire.dtypes_and_shapes);
    free(all);
    return status;
}

/* TensorFlow gives these typed fields, whichever encoding their variant has. */
static rill_status pack_nested(rill_tensor *t, struct encoder *encoder, ProtobufCBinaryData *out)
{
    if (encoder->depth == MOST_NESTING)
        return rill_fail(RILL_ERR_LIMIT, "variants are nested more than %d deep", MOST_NESTING);
    struct draft draft = {0};
    rill_status status = rill_status_of(t);
    encoder->depth++;
    if (!status && !(status = draft_make(&draft, t, true, encoder)) &&
        !(status = proto_pack(&draft.message, out)))
        encoder->charged += TENSOR_OVERHEAD + out->len;
    encoder->depth--;
    draft_free(&draft);
    return status;
}

static rill_status encode_parts(rill_scope *s, rill_variant variant, struct encoder *encoder,
                                Wire__Variant *wire)
{
    rill_tensor *part = variant.type->encode ? variant.type->encode(s, variant.value, 0) : NULL;
    rill_string metadata;
    if (!part)
        return rill_fail(RILL_ERR_UNSUPPORTED, "a variant \"%.120s\" cannot be encoded",
                         variant.type->name);
    rill_status status = rill_read_as(part, RILL_STRING, &metadata, sizeof metadata);
    if (!status)
        wire->metadata = bytes_of(metadata);
    for (size_t capacity = 0;
         !status && (part = variant.type->encode(s, variant.value, wire->n_tensors + 1));) {
        status = array_reserve(&wire->tensors, &capacity, wire->n_tensors + 1,
                               sizeof *wire->tensors, "a variant");
        if (!status && !(status = pack_nested(part, encoder, &wire->tensors[wire->n_tensors])))
            wire->n_tensors++;
    }
    return status;
}

static rill_status pack_variant(rill_tensor *holder, rill_variant variant, struct encoder *encoder,
                                ProtobufCBinaryData *out)
{
    Wire__Variant wire = WIRE__VARIANT__INIT;
    wire.type_name = bytes_of((rill_string){variant.type->name, strlen(variant.type->name)});
    rill_scope *s = host_scope_for(holder);
    rill_status status = s ? encode_parts(s, variant, encoder, &wire) : last_error()->status;
    status = status ? status : proto_pack(&wire, out);
    for (size_t i = 0; i < wire.n_tensors; i++)
        free(wire.tensors[i].data);
    free(wire.tensors);
    rill_scope_free(s);
    return status;
}

/* A blank resource or variant is an empty message. */
static rill_status pack_items(struct draft *draft, rill_tensor *t, struct encoder *encoder)
{
    const void *all = draft->values.at;
    draft->items = alloc_zeroed(draft->values.count, sizeof *draft->items, "objects");
    rill_status status = draft->items ? RILL_OK : RILL_ERR_MEMORY;
    for (size_t i = 0, total = 0; !status && i < draft->values.count; i++) {
        ProtobufCBinaryData *item = &draft->items[i];
        if (draft->message.dtype == RILL_STRING)
            *item = bytes_of(((const rill_string *)all)[i]);
        else if (draft->message.dtype == RILL_VARIANT && ((const rill_variant *)all)[i].type)
            status = pack_variant(t, ((const rill_variant *)all)[i], encoder, item);
        else if (draft->message.dtype == RILL_RESOURCE && ((const rill_resource *const *)all)[i])
            status = pack_resource(((const rill_resource *const *)all)[i], item);
        status = status ? status : proto_check_size(total += item->len);
        bool is_tensor = item->len && draft->message.dtype != RILL_STRING;
        encoder->charged += item->len + (is_tensor ? TENSOR_OVERHEAD : 0);
    }
    return status;
}

static rill_status join_items(struct draft *draft)
{
    enum { LONGEST_VARINT = 5 };
    size_t count = draft->values.count, room = 0;
    for (size_t i = 0; i < count; i++)
        room += LONGEST_VARINT + draft->items[i].len;
    uint8_t *start = draft->payload = alloc_aligned(room, "objects"), *end = start;
    if (!start)
        return RILL_ERR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        size_t rest = draft->items[i].len;
        for (; rest >= 0x80; rest >>= 7)
            *end++ = (uint8_t)(rest | 0x80);
        *end++ = (uint8_t)rest;
    }
    for (size_t i = 0; i < count; i++)
        end = draft->items[i].len ? mempcpy(end, draft->items[i].data, draft->items[i].len) : end;
    draft->message.tensor_content = (ProtobufCBinaryData){(size_t)(end - start), start};
    return RILL_OK;
}

/* ---- Numbers ---- */

/* Signed integers keep their sign in the wider field, and all else is padded with zeros. */
static rill_status widen(struct draft *draft, struct field field)
{
    const struct dtype_info *info = &dtypes[draft->message.dtype];
    uint64_t sign = dtype_is(info->computed, RILL_KIND_SIGNED) ? UINT64_C(1) << info->digits : 0;
    char *to = draft->payload = alloc_zeroed(draft->values.count, field.width, "typed fields");
    for (size_t i = 0; to && i < draft->values.count; i++) {
        uint64_t value = 0;
        memcpy(&value, (const char *)draft->values.at + i * field.part, field.part);
        value = (value ^ sign) - sign;
        memcpy(to + i * field.width, &value, field.width);
    }
    return to ? RILL_OK : RILL_ERR_MEMORY;
}

/* ---- Messages ---- */

/* The draft is zeroed, and is to be freed even on failure. */
static rill_status draft_make(struct draft *draft, rill_tensor *t, bool typed,
                              struct encoder *encoder)
{
    Wire__Tensor *message = &draft->message;
    rill_dtype dtype = rill_dtype_of(t);
    wire__tensor__init(message);
    message->dtype = (int32_t)dtype;
    message->n_tensor_shape = 1;
    message->tensor_shape = &draft->shape;
    bool has_objects = dtype_is(dtype, KIND_OBJECT);
    size_t least_each = has_objects || typed ? 1 : dtypes[dtype].size;
    size_t count = (size_t)shape_count(rill_shape_of(t));
    encoder->charged += count * dtypes[dtype].size;
    if (proto_check_size(count * least_each) ||
        (has_objects && typed &&
         check_loads_back(MOST_FIELDS, count, "the number of typed fields")) ||
        !(draft->shape = shape_to_wire(rill_shape_of(t))) || values_get(&draft->values, t) ||
        (has_objects && pack_items(draft, t, encoder)))
        return last_error()->status;
    if (!typed && has_objects)
        return join_items(draft);
    if (!typed) {
        message->tensor_content = bytes_of((rill_string){draft->values.at, draft->values.bytes});
        return RILL_OK;
    }
    struct field field = field_of(message, dtype);
    if (!has_objects && field.width > field.part && widen(draft, field))
        return RILL_ERR_MEMORY;
    const void *values = has_objects      ? draft->items
                         : draft->payload ? draft->payload
                                          : draft->values.at;
    memcpy(field.pointer, &values, sizeof values);
    *field.count = draft->values.bytes / field.part;
    return RILL_OK;
}

struct appender {
    ProtobufCBuffer buffer;
    FILE *out;
    rill_status status;
};

static void append(ProtobufCBuffer *buffer, size_t length, const uint8_t *data)
{
    struct appender *appender = (struct appender *)buffer;
    appender->status = appender->status ? appender->status : put(appender->out, data, length);
}

/* Protobuf has no end mark, but fields may come in any order and no tensor lacks a dtype. So that
 * goes last, and a file that is cut short anywhere is refused. */
static rill_status write_dtype_last(FILE *out, Wire__Tensor message)
{
    struct appender appender = {{append}, out};
    Wire__Tensor last = WIRE__TENSOR__INIT;
    last.dtype = message.dtype;
    message.dtype = 0;
    wire__tensor__pack_to_buffer(&message, &appender.buffer);
    wire__tensor__pack_to_buffer(&last, &appender.buffer);
    return appender.status;
}

rill_status proto_write(FILE *out, const struct saving *saving)
{
    struct draft draft = {0};
    struct encoder encoder = {0};
    rill_status status =
        draft_make(&draft, saving->tensors->tensor, saving->options.typed_fields, &encoder);
    size_t size = status ? 0 : wire__tensor__get_packed_size(&draft.message);
    if (!status && !(status = proto_check_size(size)) &&
        !(status = check_expansion(encoder.charged, size)))
        status = write_dtype_last(out, draft.message);
    draft_free(&draft);
    return status;
}
