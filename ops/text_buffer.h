/* A text that grows. Its first failure sticks and later writes do nothing, so only loops and the
 * end need look. Nothing here depends on the locale. */
#ifndef OPS_TEXT_BUFFER_H
#define OPS_TEXT_BUFFER_H

#include <rill/objects.h>
#include <rill/text.h>

enum { TEXT_LIMIT = 1 << 30 };

struct text {
    const char *function; /* for messages */
    rill_status status;
    char *bytes;
    size_t length, capacity;
};

/* Give the text to the caller, or free it and give NULL. */
char *text_finish(struct text *text);

/* Fail now if `more` bytes would pass the limit. It is a double so that no estimate overflows. */
rill_status text_expect(struct text *text, double more);

void text_add(struct text *text, const char *bytes, size_t length);
void text_put(struct text *text, const char *string);
void text_repeat(struct text *text, char c, size_t count);
void text_unsigned(struct text *text, uint64_t value);
void text_signed(struct text *text, int64_t value);
void text_shape(struct text *text, rill_shape shape, rill_shape_style style);

/* Control bytes are always escaped, as in C. These add to that. */
enum {
    ESCAPE_BACKSLASH = 1, /* and the double quote */
    ESCAPE_APOSTROPHE = 2,
    ESCAPE_UNSAFE = 4 /* C1 controls, and bytes that are not valid UTF-8 */
};
void text_escaped(struct text *text, rill_string string, unsigned escapes);

/* The characters in valid UTF-8. */
size_t string_width(rill_string string);

#endif
