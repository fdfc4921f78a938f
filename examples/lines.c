#include "lines.h"

#include <err.h>
#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

/* Enough lines to find many of each length, and little enough text to take only seconds. */
enum { CHUNK_LINES = 512, CHUNK_BYTES = 1 << 16 };

bool is_utf8(const char *text, size_t length)
{
    ssize_t size = 0;
    for (size_t at = 0; size >= 0 && at < length; at += (size_t)size)
        size = utf8proc_iterate((const uint8_t *)text + at, (ssize_t)(length - at), &(int32_t){0});
    return size >= 0;
}

/* A nameless copy of the rest of `file`, which is closed. */
static FILE *copy_of(FILE *file, const char *path, const char *encoding)
{
    char in[BUFSIZ], out[2 * BUFSIZ];
    FILE *copy = tmpfile();
    iconv_t converter = encoding ? iconv_open("UTF-8", encoding) : NULL;
    if (!copy || (intptr_t)converter == -1)
        err(1, "cannot make a copy of %s", path);
    size_t left = 0;
    for (size_t got; (got = fread(in + left, 1, sizeof in - left, file));) {
        char *from = in, *to = out;
        left += got;
        if (!encoding)
            to = mempcpy(out, in, got), left = 0;
        else if (iconv(converter, &from, &left, &to, &(size_t){sizeof out}) && errno != EINVAL)
            break;
        memmove(in, from, left);
        fwrite(out, 1, (size_t)(to - out), copy);
    }
    if (ferror(file) || fclose(file) || fflush(copy) || ferror(copy))
        err(1, "cannot make a copy of %s", path);
    if (left)
        errx(1, "%s starts as %s does, but is not valid in it", path, encoding);
    if (encoding)
        iconv_close(converter);
    rewind(copy);
    return copy;
}

static FILE *open_as_utf8(const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        err(1, "%s", path);
    if (fseek(file, 0, SEEK_SET))
        file = copy_of(file, path, NULL);
    char mark[5] = "";
    size_t got = fread(mark, 1, 4, file);
    rewind(file);
    return got == 4 && (!memcmp(mark, "\xff\xfe\0\0", 4) || !memcmp(mark, "\0\0\xfe\xff", 4))
               ? copy_of(file, path, "UTF-32")
           : !strncmp(mark, "\xff\xfe", 2) || !strncmp(mark, "\xfe\xff", 2)
               ? copy_of(file, path, "UTF-16")
               : file;
}

/* A file with no line feed at all may end its lines with carriage returns, as old Macs did. */
static char delimiter_of(FILE *file)
{
    int c;
    while ((c = getc_unlocked(file)) != EOF && c != '\n') {
    }
    rewind(file);
    return c == EOF ? '\r' : '\n';
}

static void add_line(struct lines *lines, size_t offset, size_t size)
{
    size_t n = lines->n_chunks;
    if (!n || lines->chunks[n - 1].lines == CHUNK_LINES ||
        lines->chunks[n - 1].size >= CHUNK_BYTES) {
        if (!(n & (n - 1)) && /* it doubles at each power of two */
            !(lines->chunks = reallocarray(lines->chunks, 2 * n + 1, sizeof *lines->chunks)))
            err(1, "the list of lines");
        lines->chunks[lines->n_chunks++] = (struct chunk){offset};
    }
    lines->chunks[lines->n_chunks - 1].size += size;
    lines->chunks[lines->n_chunks - 1].lines++;
    lines->count++;
}

void lines_open(struct lines *lines, const char *path)
{
    *lines = (struct lines){open_as_utf8(path)};
    lines->delimiter = delimiter_of(lines->file);
    char *line = NULL;
    size_t room = 0, offset = 0;
    for (ssize_t size; (size = getdelim(&line, &room, lines->delimiter, lines->file)) > 0;
         offset += (size_t)size) {
        size_t mark = !offset && !strncmp(line, "\xef\xbb\xbf", 3) ? 3 : 0;
        if ((size_t)size > mark)
            add_line(lines, offset + mark, (size_t)size - mark);
        if (!is_utf8(line, (size_t)size)) {
            warnx("%s: line %zu is not valid UTF-8", path, lines->count);
            lines->n_invalid++;
        }
    }
    if (!feof(lines->file))
        err(1, "%s", path);
    free(line);
}

void lines_close(struct lines *lines)
{
    fclose(lines->file);
    free(lines->chunks);
}
