/* The messages that have no graph in them: names, tensors, types and attributes. */
#include "onnx/reader.h"

#include <inttypes.h>

static void *checked(struct onnx_reader r, void *memory)
{
    if (!memory && !r.w->status)
        r.w->status = last_error()->status;
    return memory;
}

void *reader_take(struct onnx_reader r, size_t count, size_t size)
{
    return r.w->status ? NULL : checked(r, onnx_take(r.model, count, size));
}

static rill_string read_string(struct onnx_reader r, struct span span)
{
    char *bytes = span_size(span) ? reader_take(r, span_size(span) + 1, 1) : NULL;
    if (bytes)
        wire_copy(r.w, span, bytes);
    return bytes ? (rill_string){bytes, span_size(span)} : (rill_string){""};
}

static const char *read_name(struct onnx_reader r, struct span span)
{
    enum { LONGEST = 64 * KIB };
    if (span_size(span) > LONGEST)
        wire_fail(r.w, RILL_ERR_LIMIT, "a name is over the limit of 64 KiB");
    rill_string name = read_string(r, span);
    if (strlen(name.bytes) != name.length)
        wire_fail(r.w, RILL_ERR_FORMAT, "the name \"%.60s\" goes on after a NUL", name.bytes);
    return name.bytes;
}

const char *reader_text(struct onnx_reader r, struct wire_field field)
{
    return read_name(r, wire_bytes(r.w, field));
}

const char *reader_text_of(struct onnx_reader r, struct span message, uint64_t number)
{
    return read_name(r, reader_part(r, message, number));
}

struct span reader_part(struct onnx_reader r, struct span message, uint64_t number)
{
    return wire_bytes(r.w, wire_find(r.w, message, number));
}

static rill_shape kept_shape(struct onnx_reader r, const rill_dims *dims)
{
    int64_t *sizes = reader_take(r, dims->rank, sizeof *sizes);
    return sizes ? (rill_shape){dims->rank, memcpy(sizes, dims->at, dims->rank * sizeof *sizes)}
                 : RILL_SHAPE_SCALAR;
}

struct onnx_weight *reader_weight(struct onnx_reader r, struct span tensor)
{
    enum { NAME = 8 };
    const char *name = reader_text_of(r, tensor, NAME);
    struct onnx_weight *weight = reader_take(r, 1, sizeof *weight);
    rill_dims dims;
    if (!weight)
        return NULL;
    if (onnx_tensor_describe(r.w, tensor, &weight->stored, &dims)) {
        rill_fail(r.w->status, "tensor \"%.120s\": %s", name, rill_last_error());
        return NULL;
    }
    weight->name = name;
    weight->shape = kept_shape(r, &dims);
    weight->location = weight->stored.is_external ? read_name(r, weight->stored.location) : NULL;
    weight->next = r.model->weights;
    return r.model->weights = weight;
}

/* ---- Types ---- */

static void read_shape(struct onnx_reader r, struct span message, struct onnx_declaration *it)
{
    enum { DIM = 1, DIM_VALUE = 1, DIM_PARAM = 2, WIDEST = 64 };
    char text[MAX_RANK * (WIDEST + sizeof ", ")] = "", *end = text;
    rill_dims dims = {0};
    FOR_EACH_FIELD (field, r.w, message, DIM) {
        struct span dim = wire_bytes(r.w, field);
        struct wire_field value = wire_find(r.w, dim, DIM_VALUE);
        if (dims.rank == MAX_RANK) {
            wire_fail(r.w, RILL_ERR_LIMIT, "a shape's rank is over the limit, %d", MAX_RANK);
            return;
        }
        int64_t size = dims.at[dims.rank] = value.number ? MAX(wire_integer(r.w, value), -1) : -1;
        end = stpcpy(end, dims.rank++ ? ", " : "");
        if (size >= 0)
            snprintf(end, WIDEST, "%" PRId64, size);
        else
            wire_text(r.w, reader_part(r, dim, DIM_PARAM), end, WIDEST);
        end = *end ? end + strlen(end) : stpcpy(end, "?");
    }
    rill_shape *shape = reader_take(r, 1, sizeof *shape);
    if (!(it->shape = shape))
        return;
    *shape = kept_shape(r, &dims);
    it->text = checked(r, onnx_format(r.model, "%s[%s]", it->text, text));
}

struct onnx_declaration reader_declaration(struct onnx_reader r, struct span value_info)
{
    enum { TYPE = 2, TENSOR_TYPE = 1, ELEM_TYPE = 1, SHAPE = 2 };
    static const char *const others[] = {[4] = "a sequence",
                                         [5] = "a map",
                                         [7] = "an opaque value",
                                         [8] = "a sparse tensor",
                                         [9] = "an optional value"};
    struct span type = reader_part(r, value_info, TYPE);
    for (struct wire_field field = {type}; wire_next(r.w, &field);)
        if (field.number < COUNT_OF(others) && others[field.number])
            return (struct onnx_declaration){others[field.number], 0, others[field.number]};
    struct span tensor = reader_part(r, type, TENSOR_TYPE);
    struct onnx_declaration it = {.type = wire_integer(r.w, wire_find(r.w, tensor, ELEM_TYPE))};
    it.text = it.type ? onnx_type_name(it.type) : "any dtype";
    struct wire_field shape = wire_find(r.w, tensor, SHAPE);
    if (shape.number)
        read_shape(r, wire_bytes(r.w, shape), &it);
    return it;
}

/* ---- Attributes ---- */

/* The field that has the value of an attribute of each type. */
static uint64_t field_of(int64_t type)
{
    return (uint64_t)type + 1;
}

static float as_float(uint64_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* With no list to put them in, it counts them. */
static size_t read_numbers(struct onnx_reader r, struct span message, struct onnx_attribute *a)
{
    enum wire_type type = a->type == ONNX_INTS ? WIRE_VARINT : WIRE_FIXED32;
    size_t n = 0;
    FOR_EACH_FIELD (field, r.w, message, field_of(a->type)) {
        for (struct span rest = wire_values(r.w, field, type); span_size(rest); n++) {
            uint64_t bits = wire_take(r.w, &rest, type);
            if (n < a->count && a->type == ONNX_INTS)
                a->integers[n] = (int64_t)bits;
            else if (n < a->count)
                a->reals[n] = as_float(bits);
        }
    }
    return n;
}

static void read_strings(struct onnx_reader r, struct span message, struct onnx_attribute *a)
{
    size_t n = a->type == ONNX_STRING ? 1 : wire_count(r.w, message, field_of(a->type));
    struct wire_field field = {message};
    for (a->strings = reader_take(r, n, sizeof *a->strings); a->strings && a->count < n;)
        a->strings[a->count++] = wire_next_of(r.w, &field, field_of(a->type))
                                     ? read_string(r, wire_bytes(r.w, field))
                                     : (rill_string){""};
}

void reader_attribute(struct onnx_reader r, struct span message, struct onnx_attribute *a)
{
    enum { TYPE = 20 };
    a->type = wire_integer(r.w, wire_find(r.w, message, TYPE));
    if (a->type < ONNX_FLOAT || a->type > ONNX_STRINGS)
        return;
    struct wire_field field = wire_find(r.w, message, field_of(a->type));
    if (a->type == ONNX_FLOAT && field.number) {
        struct span value = wire_values(r.w, field, WIRE_FIXED32);
        a->real = as_float(wire_take(r.w, &value, WIRE_FIXED32));
    } else if (a->type == ONNX_INT) {
        a->integer = wire_integer(r.w, field);
    } else if (a->type == ONNX_TENSOR) {
        a->tensor = reader_weight(r, wire_bytes(r.w, field));
    } else if (a->type == ONNX_STRING || a->type == ONNX_STRINGS) {
        read_strings(r, message, a);
    } else if (a->type == ONNX_INTS || a->type == ONNX_FLOATS) {
        size_t n = read_numbers(r, message, a);
        a->count = (a->integers = reader_take(r, n, sizeof *a->integers)) ? n : 0;
        read_numbers(r, message, a);
    }
}
