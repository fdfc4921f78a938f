#include "ops/text_buffer.h"

#include "base/alloc.h"
#include "base/util.h"

#include <string.h>

rill_status text_expect(struct text *text, double more)
{
    if (!text->status && more > (double)(TEXT_LIMIT - text->length))
        text->status =
            rill_fail(RILL_ERR_LIMIT, "%s: the text would pass the limit of 1 GiB", text->function);
    return text->status;
}

/* Where `length` more bytes go, with room for a NUL after them; NULL on failure. */
static char *extend(struct text *text, size_t length)
{
    if (text_expect(text, (double)length) ||
        (text->status =
             array_reserve(&text->bytes, &text->capacity, text->length + length + 1, 1, "text")))
        return NULL;
    text->length += length;
    return text->bytes + text->length - length;
}

char *text_finish(struct text *text)
{
    char *end = extend(text, 0);
    if (!end) {
        free(text->bytes);
        return NULL;
    }
    *end = '\0';
    return text->bytes;
}

void text_add(struct text *text, const char *bytes, size_t length)
{
    char *place = length ? extend(text, length) : NULL;
    if (place)
        memcpy(place, bytes, length);
}

void text_put(struct text *text, const char *string)
{
    text_add(text, string, strlen(string));
}

void text_repeat(struct text *text, char c, size_t count)
{
    char *place = count ? extend(text, count) : NULL;
    if (place)
        memset(place, c, count);
}

void text_unsigned(struct text *text, uint64_t value)
{
    char digits[20], *end = digits + sizeof digits, *first = end;
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    text_add(text, first, (size_t)(end - first));
}

void text_signed(struct text *text, int64_t value)
{
    text_repeat(text, '-', value < 0);
    text_unsigned(text, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void text_shape(struct text *text, rill_shape shape, rill_shape_style style)
{
    static const struct {
        const char *open, *before, *after, *between, *close;
    } styles[] = {
        [RILL_SHAPE_SPACED] = {"[", "", "", ", ", "]"},
        [RILL_SHAPE_COMPACT] = {"[", "", "", ",", "]"},
        [RILL_SHAPE_PROTO] = {"", "dim { size: ", " }", " ", ""},
    };
    text_put(text, styles[style].open);
    for (size_t i = 0; i < shape.rank; i++) {
        text_put(text, i ? styles[style].between : "");
        text_put(text, styles[style].before);
        if (shape.dims[i] < 0) /* only a resource's shapes may leave a size open */
            text_put(text, "?");
        else
            text_signed(text, shape.dims[i]);
        text_put(text, styles[style].after);
    }
    text_put(text, styles[style].close);
}

/* ---- Strings ---- */

/* The length of the sequence that starts with a byte above 127; 0 if it is invalid or a control. */
static size_t safe_sequence(const unsigned char *bytes, size_t available)
{
    static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    size_t length = *bytes >= 0xf0 ? 4 : *bytes >= 0xe0 ? 3 : 2;
    if (*bytes < 0xc0 || *bytes > 0xf7 || length > available)
        return 0;
    uint32_t point = *bytes & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point < 0xe000;
    return point < least[length] || point > 0x10ffff || surrogate ? 0 : length;
}

/* The bytes of the next character, or 0 if its first byte needs an escape. */
static size_t plain_length(const unsigned char *bytes, size_t available, unsigned escapes)
{
    if (*bytes > 127)
        return escapes & ESCAPE_UNSAFE ? safe_sequence(bytes, available) : 1;
    if (*bytes == '\\' || *bytes == '"')
        return !(escapes & ESCAPE_BACKSLASH);
    return *bytes == '\'' ? !(escapes & ESCAPE_APOSTROPHE) : *bytes >= ' ' && *bytes != 127;
}

static void escape(struct text *text, unsigned char c)
{
    static const char named[] = "\n\r\t\\\"'", letters[] = "nrt\\\"'";
    const char *name = c ? strchr(named, c) : NULL;
    if (name)
        text_add(text, (char[]){'\\', letters[name - named]}, 2);
    else
        text_add(text, (char[]){'\\', '0' + (c >> 6), '0' + (c >> 3 & 7), '0' + (c & 7)}, 4);
}

void text_escaped(struct text *text, rill_string string, unsigned escapes)
{
    const unsigned char *bytes = (const unsigned char *)string.bytes;
    for (size_t at = 0; at < string.length && !text_expect(text, (double)(string.length - at));) {
        size_t start = at, length;
        while (at < string.length &&
               (length = plain_length(bytes + at, string.length - at, escapes)))
            at += length;
        text_add(text, string.bytes + start, at - start);
        if (at < string.length)
            escape(text, bytes[at++]);
    }
}

size_t string_width(rill_string string)
{
    size_t width = 0;
    for (size_t i = 0; i < string.length; i++)
        width += (string.bytes[i] & 0xc0) != 0x80;
    return width;
}
