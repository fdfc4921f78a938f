/* Reading protobuf's wire format straight from a source. A field's bytes are not copied, or even
 * read, until they are asked for, so a file's large fields cost no memory.
 *
 * The first failure sets the message and stays in `status`. From then on there are no more fields,
 * and every value is 0 or empty, so a caller need look only at its end.
 */
#ifndef BASE_WIRE_H
#define BASE_WIRE_H

#include "base/source.h"
#include "base/util.h"

#define WIRE_LARGEST ((uint64_t)INT32_MAX) /* protobuf's own limit on a message */

/* Some of the source's bytes. */
struct span {
    uint64_t at, end;
};

struct wire {
    const struct source *source;
    rill_status status;
    uint64_t fields; /* that have been visited */
    struct span held;
    unsigned char window[8 * KIB];
};

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

struct wire_field {
    struct span rest; /* of its message */
    uint64_t number;  /* 0 if there is no such field */
    enum wire_type type;
    struct span span; /* of its value */
};

static inline uint64_t span_size(struct span span)
{
    return span.end - span.at;
}

/* Gives the span of the whole source. */
struct span wire_open(struct wire *w, const struct source *source);

/* Does nothing if it has failed already. */
void wire_fail(struct wire *w, rill_status status, const char *format, ...) RILL_PRINTF(3, 4);

/* Move on to the next field; or to the next that has this number. */
bool wire_next(struct wire *w, struct wire_field *field);
bool wire_next_of(struct wire *w, struct wire_field *field, uint64_t number);

#define FOR_EACH_FIELD(field, w, message, number) \
    for (struct wire_field field = {message}; wire_next_of(w, &field, number);)

/* The last field with this number, which is the one that counts; and how many there are. */
struct wire_field wire_find(struct wire *w, struct span message, uint64_t number);
size_t wire_count(struct wire *w, struct span message, uint64_t number);

/* A field's value, which must be of that type. A field that is absent has the default. */
int64_t wire_integer(struct wire *w, struct wire_field field);
struct span wire_bytes(struct wire *w, struct wire_field field);

/* The values of a field that repeats, whether they are packed or it has only one. */
struct span wire_values(struct wire *w, struct wire_field field, enum wire_type type);

/* Take one value from the start of a span. */
uint64_t wire_take(struct wire *w, struct span *span, enum wire_type type);

void wire_copy(struct wire *w, struct span span, void *out);

/* Copy a short text, with a NUL after it. False, with no failure, if it does not fit. */
bool wire_text(struct wire *w, struct span span, char *out, size_t room);

#endif
