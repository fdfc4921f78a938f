#include "scheduler/trace/json.h"

#include <stdio.h>

/* The length of the valid UTF-8 sequence that starts with a byte above 127, or 0. */
static size_t utf8_length(const unsigned char *text)
{
    size_t length = *text >= 0xf5   ? 0
                    : *text >= 0xf0 ? 4
                    : *text >= 0xe0 ? 3
                    : *text >= 0xc2 ? 2
                                    : 0;
    unsigned least = *text == 0xe0 ? 0xa0 : *text == 0xf0 ? 0x90 : 0x80; /* not overlong */
    unsigned most = *text == 0xed ? 0x9f : *text == 0xf4 ? 0x8f : 0xbf;  /* a code point */
    for (size_t i = 1; i < length; i++, least = 0x80, most = 0xbf)
        if (text[i] < least || text[i] > most)
            return 0;
    return length;
}

char *put_string(char *out, const char *text)
{
    *out++ = '"';
    const unsigned char *in = (const unsigned char *)text;
    for (size_t at = 0, length; at < MAX_NAME && in[at]; at += MAX(length, 1)) {
        unsigned char c = in[at];
        length = c > 127 ? utf8_length(in + at) : c >= ' ' && c != '"' && c != '\\';
        if (length == 1)
            *out++ = (char)c;
        else if (length)
            out = mempcpy(out, in + at, length);
        else
            out += snprintf(out, 7, "\\u%04x", c > 127 ? 0xfffd : c);
    }
    return PUT(out, "\"");
}

/* Four digits at once, the first in the lowest byte. */
static uint32_t digits_of(uint32_t number)
{
    uint32_t pairs = number / 100 | number % 100 << 16, tens = pairs * 103 >> 10 & 0xf000f;
    return tens | (pairs - 10 * tens) << 8;
}

static char *put_digits(char *out, uint32_t digits, int skipped)
{
    digits = (digits | 0x30303030) >> 8 * skipped;
    memcpy(out, &digits, 4);
    return out + 4 - skipped;
}

char *put_number(char *out, uint64_t number)
{
    uint32_t digits = digits_of((uint32_t)(number % 10000));
    return number >= 10000 ? put_digits(put_number(out, number / 10000), digits, 0)
                           : put_digits(out, digits, __builtin_ctz(digits | 1 << 24) / 8);
}

char *put_time(char *out, int64_t nanoseconds)
{
    uint64_t time = (uint64_t)MAX(nanoseconds, 0);
    return put_digits(PUT(put_number(out, time / 1000), "."), digits_of(time % 1000), 1);
}
