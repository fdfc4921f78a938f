#include "ops/text/element.h"

#include "base/float8.h"
#include "base/half.h"
#include "base/status.h"
#include "ops/text/digits.h"
#include "ops/variants.h"

#include <stdlib.h>
#include <string.h>

bool tensorflow_omits(rill_dtype dtype)
{
    return dtype_is(dtype, KIND_COMPLEX) || dtype == RILL_QINT32 ||
           (dtype_is(dtype, RILL_KIND_FLOAT8) && float8_is_fnuz(dtype));
}

/* ---- Numbers ---- */

static uint64_t bits_at(rill_dtype dtype, const void *element)
{
    uint64_t bits = 0; /* the low bytes come first; see dtype_encode() */
    memcpy(&bits, element, dtypes[dtype].size);
    return bits;
}

static double real_at(rill_dtype dtype, const void *element)
{
    double value;
    uint64_t bits = bits_at(dtype, element);
    switch (dtype) {
    case RILL_FLOAT16: return half_to_float((uint16_t)bits);
    case RILL_BFLOAT16: return bfloat_to_float((uint16_t)bits);
    case RILL_FLOAT32: return float_of((uint32_t)bits);
    case RILL_FLOAT64: memcpy(&value, &bits, sizeof value); return value;
    default: return float8_to_float(dtype, (uint8_t)bits);
    }
}

static void write_integer(struct text *text, rill_dtype dtype, const void *element)
{
    uint64_t bits = bits_at(dtype, element), mask = UINT64_MAX >> (64 - dtypes[dtype].digits);
    if (dtype_is(dtype_computed(dtype), RILL_KIND_SIGNED) && bits & (mask + 1))
        text_signed(text, (int64_t)(bits | ~mask));
    else
        text_unsigned(text, bits & mask);
}

static void write_complex(struct text *text, rill_dtype part, const char *element)
{
    double imaginary = real_at(part, element + dtypes[part].size);
    write_shortest(text, real_at(part, element), part);
    text_repeat(text, '+', !signbit(imaginary) || isnan(imaginary));
    write_shortest(text, imaginary, part);
    text_put(text, "j");
}

size_t element_width_bound(rill_dtype dtype, const void *element)
{
    if (dtype_is(dtype, KIND_FLOAT | RILL_KIND_FLOAT8))
        return shortest_length_bound(real_at(dtype, element), dtype);
    if (!dtype_is(dtype, KIND_COMPLEX))
        return SIZE_MAX;
    rill_dtype part = dtype_real(dtype);
    return element_width_bound(part, element) +
           element_width_bound(part, (const char *)element + dtypes[part].size) + 2;
}

/* ---- Objects ---- */

static void write_string(struct text *text, rill_string string, enum notation notation)
{
    text_repeat(text, '"', notation != NOTATION_TF);
    text_escaped(text, string,
                 ESCAPE_BACKSLASH |
                     (notation == NOTATION_RILL ? ESCAPE_UNSAFE : ESCAPE_APOSTROPHE));
    text_repeat(text, '"', notation != NOTATION_TF);
}

static void write_field(struct text *text, const char *name, rill_string value,
                        enum notation notation)
{
    text_put(text, name);
    text_put(text, "=\"");
    if (notation == NOTATION_RILL)
        text_escaped(text, value, ESCAPE_BACKSLASH | ESCAPE_UNSAFE);
    else if (value.length && memchr(value.bytes, '\0', value.length)) /* it would end the text */
        text_escaped(text, value, 0);
    else
        text_add(text, value.bytes, value.length);
    text_put(text, "\", ");
}

static void write_resource(struct text *text, const rill_resource *resource, enum notation notation)
{
    static const rill_resource empty;
    resource = resource ? resource : &empty;
    text_put(text, "<ResourceHandle(");
    write_field(text, "name", resource->name, notation);
    write_field(text, "device", resource->device, notation);
    write_field(text, "container", resource->container, notation);
    write_field(text, "type", resource->type_name, notation);
    text_put(text, "dtype and shapes : \"[ ");
    for (size_t i = 0; i < resource->count; i++) {
        text_put(text, i ? ",DType enum: " : "DType enum: ");
        text_signed(text, (int)resource->dtypes[i]);
        text_put(text, ", Shape: ");
        text_shape(text, resource->shapes[i], RILL_SHAPE_COMPACT);
    }
    text_put(text, " ]\")>");
}

static char *print_variant(struct text *text, const rill_variant *variant)
{
    uint64_t serial = last_error()->serial;
    char *printed = variant->type->print(variant->value);
    if (!printed) {
        rill_status status = variant_gave_null(serial, RILL_ERR_MEMORY);
        text->status = rill_fail(status, "%s: a \"%s\" was not printed: %s", text->function,
                                 variant->type->name, rill_last_error());
    }
    return printed;
}

static void write_variant(struct text *text, const rill_variant *variant, enum notation notation)
{
    const rill_variant_type *type = variant->type;
    text_put(text, "<");
    char *printed = type && type->print && !text->status ? print_variant(text, variant) : NULL;
    const char *shown = printed ? printed : !type ? "[empty]" : "?";
    if (notation == NOTATION_RILL) {
        shown = type && !printed ? type->name : shown;
        text_escaped(text, (rill_string){shown, strlen(shown)}, ESCAPE_UNSAFE);
    } else {
        text_put(text, shown);
    }
    free(printed);
    text_put(text, ">");
}

void element_write(struct text *text, rill_dtype dtype, const void *element, enum notation notation)
{
    static const char *const truths[2][2] = {{"0", "1"}, {"false", "true"}};
    bool ours = notation == NOTATION_RILL;
    if (!ours && tensorflow_omits(dtype))
        text_put(text, "?");
    else if (dtype == RILL_STRING)
        write_string(text, *(const rill_string *)element, notation);
    else if (dtype == RILL_RESOURCE)
        write_resource(text, *(const rill_resource *const *)element, notation);
    else if (dtype == RILL_VARIANT)
        write_variant(text, element, notation);
    else if (dtype == RILL_BOOL)
        text_put(text, truths[ours][bits_at(dtype, element) != 0]);
    else if (dtype_is(dtype, KIND_COMPLEX))
        write_complex(text, dtype_real(dtype), element);
    else if (dtype_is(dtype, KIND_FLOAT | RILL_KIND_FLOAT8))
        (ours ? write_shortest : write_general)(text, real_at(dtype, element), dtype);
    else
        write_integer(text, dtype, element);
}
