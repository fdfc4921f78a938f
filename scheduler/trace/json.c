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
        length = 1;
        if (!UNLIKELY(c > 127 || c < ' ' || c == '"' || c == '\\'))
            *out++ = (char)c;
        else if ((length = c > 127 ? utf8_length(in + at) : 0))
            out = mempcpy(out, in + at, length);
        else
            out += snprintf(out, 7, "\\u%04x", c > 127 ? 0xfffd : c);
    }
    return PUT(out, "\"");
}

enum { EIGHT_DIGITS = 100000000 };

/* Eight characters at once, the first in the lowest byte. Each step halves the fields. */
static ALWAYS_INLINE uint64_t digits_of(uint32_t number)
{
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t high = fours * 10486 >> 20 & 0x7f0000007f, pairs = high | (fours - 100 * high) << 16;
    uint64_t tens = pairs * 103 >> 10 & 0xf000f000f000f;
    return tens | (pairs - 10 * tens) << 8 | 0x3030303030303030;
}

static ALWAYS_INLINE char *put_digits(char *out, uint64_t digits, int count)
{
    digits >>= 8 * (8 - count);
    memcpy(out, &digits, sizeof digits);
    return out + count;
}

/* The count comes from branches, which are predicted, so what follows need not wait for digits. */
static ALWAYS_INLINE char *put_short(char *out, uint32_t number)
{
    uint64_t digits = digits_of(number);
    if (number < 100)
        return number < 10 ? put_digits(out, digits, 1) : put_digits(out, digits, 2);
    if (number < 10000)
        return number < 1000 ? put_digits(out, digits, 3) : put_digits(out, digits, 4);
    if (number < 1000000)
        return number < 100000 ? put_digits(out, digits, 5) : put_digits(out, digits, 6);
    return number < 10000000 ? put_digits(out, digits, 7) : put_digits(out, digits, 8);
}

char *put_number(char *out, uint64_t number)
{
    return number < EIGHT_DIGITS ? put_short(out, (uint32_t)number)
                                 : put_digits(put_number(out, number / EIGHT_DIGITS),
                                              digits_of(number % EIGHT_DIGITS), 8);
}

char *put_time(char *out, int64_t nanoseconds)
{
    uint64_t time = (uint64_t)MAX(nanoseconds, 0);
    uint32_t fraction = (uint32_t)(time % 1000);
    out = PUT(put_number(out, time / 1000), ".");
    out[0] = (char)('0' + fraction / 100);
    out[1] = (char)('0' + fraction / 10 % 10);
    out[2] = (char)('0' + fraction % 10);
    return out + 3;
}
