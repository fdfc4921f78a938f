#include "profiler/escape.h"

#include <locale.h>
#include <stdbool.h>
#include <string.h>
#include <wchar.h>

size_t print_escaped(FILE *out, const char *text, const char *kept)
{
    static const char *locale;
    locale = locale ? locale : setlocale(LC_CTYPE, "C.UTF-8");
    size_t columns = 0;
    while (*text) {
        wchar_t c = 0;
        size_t length = mbrtowc(&c, text, strnlen(text, 4), &(mbstate_t){0});
        bool reorders = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
        int width = strchr(kept, *text) ? 0 : length <= 4 && !reorders ? wcwidth(c) : -1;
        if (out && width < 0)
            fprintf(out, "\\x%02x", (unsigned char)*text);
        else if (out)
            fwrite(text, 1, length, out);
        columns += width < 0 ? strlen("\\x00") : (size_t)width;
        text += width < 0 ? 1 : length;
    }
    return columns;
}

void complain(const char *path, const char *complaint, const char *cause)
{
    fputs("rill: ", stderr);
    print_escaped(stderr, path, "");
    fprintf(stderr, ": %s", complaint);
    print_escaped(stderr, cause, "");
    fputc('\n', stderr);
}
