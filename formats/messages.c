#include "formats/format.h"

#include <locale.h>
#include <wchar.h>
#include <wctype.h>

/* Long names are cut, so that the cause still fits. */
rill_status fail_in_tensor(const char *name)
{
    rill_status status = last_error()->status;
    return name ? rill_fail(status, "tensor \"%.120s\": %s", name, rill_last_error()) : status;
}

/* The length of the printable character that `text` starts with, or 0. */
static size_t printable(const char *text)
{
    wchar_t character;
    size_t length = mbrtowc(&character, text, strnlen(text, 4), &(mbstate_t){0});
    return length <= 4 && iswprint((wint_t)character) ? length : 0;
}

rill_status fail_in_file(const char *label)
{
    enum { LONGEST_LABEL = 400 };
    size_t cut = MAX(strlen(label), LONGEST_LABEL) - LONGEST_LABEL;
    rill_status status = last_error()->status;
    rill_fail(status, "%s%s: %s", cut ? "..." : "", label + cut, rill_last_error());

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
    return rill_fail(status, "%s", safe);
}
