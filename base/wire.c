#include "base/wire.h"

#include "base/status.h"

#include <inttypes.h>
#include <string.h>

/* A reader may pass over a message many times. This bounds its time at a second or two. */
#define MOST_FIELDS (UINT64_C(1) << 27)

void wire_fail(struct wire *w, rill_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!w->status)
        w->status = fail_v(status, format, args);
    va_end(args);
}

static void fail_at(struct wire *w, uint64_t place, const char *problem)
{
    wire_fail(w, RILL_ERR_FORMAT, "it is damaged or truncated: at byte %" PRIu64 ", %s", place,
              problem);
}

struct span wire_open(struct wire *w, const struct source *source)
{
    memset(w, 0, offsetof(struct wire, window));
    w->source = source;
    if (source->size > WIRE_LARGEST)
        wire_fail(w, RILL_ERR_LIMIT, "its %" PRIu64 " bytes are over protobuf's limit of 2 GiB",
                  source->size);
    return (struct span){0, source->size};
}

/* ---- Bytes ---- */

void wire_copy(struct wire *w, struct span span, void *out)
{
    size_t bytes = span_size(span);
    bool is_large = bytes > sizeof w->window / 2;
    if (!w->status && is_large) {
        w->status = source_read(w->source, span.at, out, bytes);
    } else if (!w->status && bytes && (span.at < w->held.at || span.end > w->held.end)) {
        w->held = (struct span){span.at, MIN(span.at + sizeof w->window, w->source->size)};
        w->status = source_read(w->source, span.at, w->window, span_size(w->held));
    }
    if (bytes && w->status)
        memset(out, 0, bytes);
    else if (bytes && !is_large)
        memcpy(out, w->window + (span.at - w->held.at), bytes);
}

bool wire_text(struct wire *w, struct span span, char *out, size_t room)
{
    bool fits = span_size(span) < room;
    if (fits)
        wire_copy(w, span, out);
    out[fits ? span_size(span) : 0] = '\0';
    return fits;
}

static struct span cut(struct wire *w, struct span *from, uint64_t bytes)
{
    if (bytes > span_size(*from))
        fail_at(w, from->at, "a field goes past the end");
    uint64_t start = from->at;
    from->at = w->status ? from->end : start + bytes;
    return (struct span){start, w->status ? start : from->at};
}

static unsigned char take_byte(struct wire *w, struct span *from)
{
    unsigned char byte = 0;
    if (!w->status && from->at >= w->held.at && from->at < MIN(w->held.end, from->end))
        return w->window[from->at++ - w->held.at];
    wire_copy(w, cut(w, from, 1), &byte);
    return byte;
}

uint64_t wire_take(struct wire *w, struct span *span, enum wire_type type)
{
    uint64_t value = 0;
    if (type != WIRE_VARINT) {
        wire_copy(w, cut(w, span, type == WIRE_FIXED32 ? 4 : 8), &value);
        return value;
    }
    for (unsigned shift = 0; shift < 64; shift += 7) {
        unsigned char byte = take_byte(w, span);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return w->status ? 0 : value;
    }
    fail_at(w, span->at, "a number is too long");
    span->at = span->end;
    return 0;
}

/* ---- Fields ---- */

bool wire_next(struct wire *w, struct wire_field *field)
{
    struct span *rest = &field->rest;
    if (w->status || !span_size(*rest))
        return false;
    if (++w->fields > MOST_FIELDS)
        wire_fail(w, RILL_ERR_LIMIT, "it takes more than 2^27 fields to read");
    uint64_t start = rest->at, tag = wire_take(w, rest, WIRE_VARINT);
    field->number = tag >> 3;
    field->type = (enum wire_type)(tag & 7);
    if (!field->number || (tag & 7) > WIRE_FIXED32 || (tag & 7) == 3 || (tag & 7) == 4) {
        fail_at(w, start, "there is no protobuf field");
    } else if (field->type == WIRE_BYTES) {
        uint64_t length = wire_take(w, rest, WIRE_VARINT);
        field->span = cut(w, rest, length);
    } else {
        field->span.at = rest->at;
        wire_take(w, rest, field->type);
        field->span.end = rest->at;
    }
    return !w->status;
}

bool wire_next_of(struct wire *w, struct wire_field *field, uint64_t number)
{
    while (wire_next(w, field))
        if (field->number == number)
            return true;
    return false;
}

struct wire_field wire_find(struct wire *w, struct span message, uint64_t number)
{
    struct wire_field found = {0};
    FOR_EACH_FIELD (field, w, message, number)
        found = field;
    return found;
}

size_t wire_count(struct wire *w, struct span message, uint64_t number)
{
    size_t count = 0;
    FOR_EACH_FIELD (field, w, message, number)
        count++;
    return count;
}

static struct span of_type(struct wire *w, struct wire_field field, enum wire_type type)
{
    if (field.number && field.type != type)
        fail_at(w, field.span.at, "a field has the wrong type");
    return w->status ? (struct span){0} : field.span;
}

int64_t wire_integer(struct wire *w, struct wire_field field)
{
    struct span span = of_type(w, field, WIRE_VARINT);
    return span_size(span) ? (int64_t)wire_take(w, &span, WIRE_VARINT) : 0;
}

struct span wire_bytes(struct wire *w, struct wire_field field)
{
    return of_type(w, field, WIRE_BYTES);
}

struct span wire_values(struct wire *w, struct wire_field field, enum wire_type type)
{
    return of_type(w, field, field.type == WIRE_BYTES ? WIRE_BYTES : type);
}
