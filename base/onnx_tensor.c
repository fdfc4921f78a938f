#include "base/onnx_tensor.h"

#include "base/dtype.h"
#include "base/status.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* TensorProto's fields. */
enum {
    DIMS = 1,
    DATA_TYPE = 2,
    SEGMENT = 3,
    FLOAT_DATA = 4,
    INT32_DATA = 5,
    STRING_DATA = 6,
    INT64_DATA = 7,
    NAME = 8,
    RAW_DATA = 9,
    DOUBLE_DATA = 10,
    UINT64_DATA = 11,
    EXTERNAL_DATA = 13,
    DATA_LOCATION = 14
};

static const struct element_type {
    rill_dtype dtype;
    unsigned field;   /* that has its values, unless they are raw */
    const char *name; /* if Rill lacks it */
} types[] = {
    [1] = {RILL_FLOAT32, FLOAT_DATA},
    [2] = {RILL_UINT8, INT32_DATA},
    [3] = {RILL_INT8, INT32_DATA},
    [4] = {RILL_UINT16, INT32_DATA},
    [5] = {RILL_INT16, INT32_DATA},
    [6] = {RILL_INT32, INT32_DATA},
    [7] = {RILL_INT64, INT64_DATA},
    [8] = {RILL_STRING, STRING_DATA},
    [9] = {RILL_BOOL, INT32_DATA},
    [10] = {RILL_FLOAT16, INT32_DATA},
    [11] = {RILL_FLOAT64, DOUBLE_DATA},
    [12] = {RILL_UINT32, UINT64_DATA},
    [13] = {RILL_UINT64, UINT64_DATA},
    [14] = {RILL_COMPLEX64, FLOAT_DATA},
    [15] = {RILL_COMPLEX128, DOUBLE_DATA},
    [16] = {RILL_BFLOAT16, INT32_DATA},
    [17] = {RILL_FLOAT8_E4M3FN, INT32_DATA},
    [18] = {RILL_FLOAT8_E4M3FNUZ, INT32_DATA},
    [19] = {RILL_FLOAT8_E5M2, INT32_DATA},
    [20] = {RILL_FLOAT8_E5M2FNUZ, INT32_DATA},
    [21] = {RILL_UINT4, INT32_DATA},
    [22] = {RILL_INT4, INT32_DATA},
    [23] = {.name = "float4e2m1"},
    [24] = {.name = "float8e8m0"},
    [25] = {.name = "uint2"},
    [26] = {.name = "int2"},
    [27] = {.name = "float6e2m3"},
    [28] = {.name = "float6e3m2"},
};

static const struct element_type *type_of(int64_t type)
{
    return &types[(uint64_t)type < COUNT_OF(types) ? type : 0];
}

rill_dtype onnx_dtype(int64_t type)
{
    return type_of(type)->dtype;
}

const char *onnx_type_name(int64_t type)
{
    const struct element_type *it = type_of(type);
    return it->dtype ? dtypes[it->dtype].name : it->name ? it->name : "an unknown element type";
}

static bool has_four_bits(const struct onnx_tensor *t)
{
    return t->dtype == RILL_INT4 || t->dtype == RILL_UINT4;
}

static enum wire_type typed_as(const struct onnx_tensor *t)
{
    switch (type_of(t->type)->field) {
    case FLOAT_DATA: return WIRE_FIXED32;
    case DOUBLE_DATA: return WIRE_FIXED64;
    default: return WIRE_VARINT;
    }
}

/* ---- Describing ---- */

static void read_dims(struct wire *w, struct span message, rill_dims *dims)
{
    dims->rank = 0;
    FOR_EACH_FIELD (field, w, message, DIMS) {
        for (struct span rest = wire_values(w, field, WIRE_VARINT); span_size(rest);) {
            if (dims->rank == MAX_RANK) {
                wire_fail(w, RILL_ERR_LIMIT, "its rank is over the limit, %d", MAX_RANK);
                return;
            }
            dims->at[dims->rank++] = (int64_t)wire_take(w, &rest, WIRE_VARINT);
        }
    }
    if (!w->status && shape_check("its shape is not valid", dims_shape(dims)))
        wire_fail(w, RILL_ERR_FORMAT, "%s", rill_last_error());
}

static uint64_t decimal(struct wire *w, struct span span, const char *what)
{
    char text[32], *end;
    wire_text(w, span, text, sizeof text);
    errno = 0;
    long long value = strtoll(text, &end, 10);
    if (end == text || *end || errno || value < 0)
        wire_fail(w, RILL_ERR_FORMAT, "the %s of its external data is no number of bytes", what);
    return w->status ? 0 : (uint64_t)value;
}

static void read_external(struct wire *w, struct onnx_tensor *t)
{
    uint64_t offset = 0, length = t->stored;
    FOR_EACH_FIELD (field, w, t->message, EXTERNAL_DATA) {
        char key[16];
        struct span entry = wire_bytes(w, field), value = wire_bytes(w, wire_find(w, entry, 2));
        wire_text(w, wire_bytes(w, wire_find(w, entry, 1)), key, sizeof key);
        if (!strcmp(key, "location"))
            t->location = value;
        else if (!strcmp(key, "offset"))
            offset = decimal(w, value, key);
        else if (!strcmp(key, "length"))
            length = decimal(w, value, key);
    }
    t->raw = (struct span){offset, offset + (length ? length : t->stored)};
}

/* Each value takes a byte or more, so a small file cannot ask for much memory. */
static void check_size(struct wire *w, const struct onnx_tensor *t, rill_shape shape)
{
    uint64_t bytes = 0, least = typed_as(t) == WIRE_VARINT ? CEIL_DIV(t->count, 2) : t->stored;
    if (t->is_raw && (t->dtype == RILL_STRING || span_size(t->raw) != t->stored)) {
        wire_fail(w, RILL_ERR_FORMAT,
                  "%s of shape %s takes %" PRIu64 " bytes, and its data has %" PRIu64,
                  dtypes[t->dtype].name, SHAPE_TEXT(shape), t->stored, span_size(t->raw));
        return;
    }
    FOR_EACH_FIELD (field, w, t->message, type_of(t->type)->field)
        bytes += MAX(span_size(field.span), 1);
    if (!t->is_raw && bytes < least)
        wire_fail(w, RILL_ERR_FORMAT, "it has too few values for shape %s", SHAPE_TEXT(shape));
}

rill_status onnx_tensor_describe(struct wire *w, struct span message, struct onnx_tensor *t,
                                 rill_dims *dims)
{
    struct wire_field raw = wire_find(w, message, RAW_DATA);
    *t = (struct onnx_tensor){message, wire_bytes(w, wire_find(w, message, NAME)),
                              .raw = wire_bytes(w, raw)};
    t->type = wire_integer(w, wire_find(w, message, DATA_TYPE));
    t->is_external = wire_integer(w, wire_find(w, message, DATA_LOCATION)) == 1;
    t->is_raw = span_size(t->raw) || t->is_external;
    t->dtype = onnx_dtype(t->type);
    read_dims(w, message, dims);
    if (t->type <= 0)
        wire_fail(w, RILL_ERR_FORMAT, "it has no element type");
    if (wire_find(w, message, SEGMENT).number)
        wire_fail(w, RILL_ERR_UNSUPPORTED, "it is only a segment of a tensor");
    if (w->status)
        return w->status;
    t->count = (uint64_t)shape_count(dims_shape(dims));
    t->stored = has_four_bits(t) ? CEIL_DIV(t->count, 2) : t->count * dtypes[t->dtype].size;
    if (t->is_external)
        read_external(w, t);
    if (t->dtype)
        check_size(w, t, dims_shape(dims));
    return w->status;
}

/* ---- Values ---- */

static void fail_count(struct wire *w, bool has_more)
{
    wire_fail(w, RILL_ERR_FORMAT, "it has too %s values for its shape", has_more ? "many" : "few");
}

/* Into the form that they would have if they were raw. Integers keep their low bits. */
static void read_typed(struct wire *w, const struct onnx_tensor *t, char *out)
{
    enum wire_type type = typed_as(t);
    uint64_t done = 0;
    FOR_EACH_FIELD (field, w, t->message, type_of(t->type)->field) {
        for (struct span rest = wire_values(w, field, type); span_size(rest);) {
            uint64_t bytes = type == WIRE_VARINT ? dtypes[t->dtype].size : span_size(rest);
            if (bytes > t->stored - done) {
                fail_count(w, true);
                return;
            }
            if (type == WIRE_VARINT) {
                memcpy(out + done, &(uint64_t){wire_take(w, &rest, type)}, bytes);
            } else {
                wire_copy(w, rest, out + done);
                rest.at = rest.end;
            }
            done += bytes;
        }
    }
    if (done < t->stored)
        fail_count(w, false);
}

rill_status onnx_tensor_fill(void *values, size_t bytes, void *filling)
{
    const struct onnx_filling *it = filling;
    struct wire *w = it->w;
    if (!it->t->is_raw)
        read_typed(w, it->t, values);
    else if (it->raw == w->source)
        wire_copy(w, it->t->raw, values);
    else if (bytes && !w->status)
        w->status = source_read(it->raw, it->t->raw.at, values, it->t->stored);
    unsigned char *elements = values;
    for (size_t i = bytes; !w->status && has_four_bits(it->t) && i-- > 0;)
        elements[i] = elements[i / 2] >> i % 2 * 4 & 0xf;
    return w->status;
}

rill_string *onnx_tensor_strings(struct wire *w, const struct onnx_tensor *t, struct region *region)
{
    size_t count = wire_count(w, t->message, STRING_DATA);
    if (count != t->count)
        fail_count(w, count > t->count);
    rill_string *strings = w->status ? NULL : region_take(region, (count + 1) * sizeof *strings);
    struct wire_field field = {t->message};
    for (size_t i = 0; strings && i < count; i++) {
        struct span span =
            wire_next_of(w, &field, STRING_DATA) ? wire_bytes(w, field) : (struct span){0};
        char *bytes = region_take(region, span_size(span));
        if (!bytes)
            return NULL;
        wire_copy(w, span, bytes);
        strings[i] = (rill_string){bytes, span_size(span)};
    }
    return w->status ? NULL : strings;
}
