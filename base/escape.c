#include "base/escape.h"

#include "base/status.h"
#include "base/util.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

/* The length of the printable character that `text` starts with, or 0. */
static size_t printable(const char *text)
{
    wchar_t c = 0;
    size_t length = mbrtowc(&c, text, strnlen(text, 4), &(mbstate_t){0});
    bool reorders = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return length <= 4 && iswprint((wint_t)c) && !reorders ? length : 0;
}

rill_status escape_last_error(void)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), callers = uselocale(utf8);
    char safe[4 * MESSAGE_SIZE], *end = safe;
    for (const char *next = rill_last_error(); *next;) {
        size_t length = printable(next);
        end = length ? mempcpy(end, next, length)
                     : end + snprintf(end, sizeof "\\x00", "\\x%02x", (unsigned char)*next);
        next += MAX(length, 1);
    }
    *end = '\0';
    uselocale(callers);
    if (utf8)
        freelocale(utf8);
    return rill_fail(last_error()->status, "%s", safe);
}
