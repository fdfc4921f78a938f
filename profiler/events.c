#include "profiler/events.h"

#include "profiler/arrays.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

enum { LONGEST_VALUE = MIB, WINDOW = 8 * MIB };

struct reader {
    gzFile file;
    char *text;
    size_t at, end, before; /* `before` the window */
    bool is_drained;
    event_fn *take;
    void *context;
    struct ending ending;
};

static void fill(struct reader *r)
{
    if (r->is_drained || r->end - r->at >= LONGEST_VALUE)
        return;
    memmove(r->text, r->text + r->at, r->end - r->at);
    r->before += r->at;
    r->end -= r->at;
    r->at = 0;
    int count = gzread(r->file, r->text + r->end, (unsigned)(WINDOW - r->end)), code;
    gzerror(r->file, &code);
    if (code && code != Z_BUF_ERROR) {
        r->ending.is_unreadable = code == Z_ERRNO;
        snprintf(r->ending.trouble, sizeof r->ending.trouble, "%s",
                 code == Z_ERRNO ? strerror(errno) : "its gzip data is damaged");
    }
    r->end += (size_t)MAX(count, 0);
    r->is_drained = r->end < WINDOW;
}

static int peek(struct reader *r)
{
    for (fill(r); r->at < r->end; r->at++, fill(r))
        if (!r->text[r->at] || !strchr(" \t\r\n", r->text[r->at]))
            return (unsigned char)r->text[r->at];
    return EOF;
}

static bool skip(struct reader *r, char c)
{
    bool is_next = peek(r) == c;
    r->at += is_next;
    return is_next;
}

static bool stop(struct reader *r, const char *trouble, size_t ahead)
{
    if (r->ending.trouble[0])
        return false;
    if (r->is_drained && r->at + ahead >= r->end)
        snprintf(r->ending.trouble, sizeof r->ending.trouble, "it is cut short");
    else
        snprintf(r->ending.trouble, sizeof r->ending.trouble, "at byte %zu, %s",
                 r->before + r->at + ahead, trouble);
    return false;
}

/* A string may hold a NUL, and ends there for those who use it. */
static json_t *read_value(struct reader *r)
{
    peek(r);
    json_error_t error;
    json_t *value = json_loadb(r->text + r->at, MIN(r->end - r->at, LONGEST_VALUE),
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &error);
    if (value)
        r->at += (size_t)error.position;
    else
        stop(r, error.text, (size_t)error.position);
    return value;
}

static bool pass_value(struct reader *r, const char *key)
{
    json_t *value = read_value(r);
    if (!value)
        return false;
    r->take(key, value, r->context);
    json_decref(value);
    return true;
}

static bool read_events(struct reader *r)
{
    if (!skip(r, '['))
        return stop(r, "a list of events should start", 0);
    while (!skip(r, ']')) {
        if (!pass_value(r, NULL))
            return false;
        if (!skip(r, ',') && peek(r) != ']')
            return stop(r, "a comma is missing", 0);
    }
    return true;
}

static bool read_members(struct reader *r)
{
    do {
        json_t *name = read_value(r);
        const char *key = json_string_value(name);
        bool is_read = !key || !skip(r, ':')        ? stop(r, "a key should come", 0)
                       : strcmp(key, "traceEvents") ? pass_value(r, key)
                                                    : read_events(r);
        json_decref(name);
        if (!is_read)
            return false;
    } while (skip(r, ','));
    return skip(r, '}') || stop(r, "a comma is missing", 0);
}

static void read_file(struct reader *r)
{
    fill(r);
    if (r->end >= 3 && !memcmp(r->text, "\xef\xbb\xbf", 3))
        r->at = 3;
    int first = peek(r);
    if (r->ending.trouble[0] && first == EOF)
        return;
    if (first != '[' && first != '{')
        snprintf(r->ending.trouble, sizeof r->ending.trouble, "%s",
                 first == EOF    ? "it is empty"
                 : first >= 0xfe ? "it is not UTF-8; if it is UTF-16, convert it"
                                 : "it is not JSON");
    else if ((skip(r, '{') ? read_members(r) : read_events(r)) && peek(r) != EOF)
        stop(r, "more follows its end", 0);
}

struct ending events_read(const char *path, event_fn *take, void *context)
{
    struct reader r = {gzopen(path, "rb"), .take = take, .context = context};
    if (!r.file) {
        r.ending.is_unreadable = true;
        snprintf(r.ending.trouble, sizeof r.ending.trouble, "%s", strerror(errno));
        return r.ending;
    }
    r.text = NEW(char, WINDOW);
    read_file(&r);
    free(r.text);
    gzclose(r.file);
    return r.ending;
}
