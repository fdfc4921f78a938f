#include "scheduler/trace.h"

#include "base/alloc.h"
#include "scheduler/device.h"
#include "scheduler/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FORMAT_VERSION = 1,
    ESCAPED_SIZE = 6 * MAX_NAME + 1,
    LONGEST_EVENT = 2 * ESCAPED_SIZE + 256,
    FIRST_QUEUE_TRACK = 1 << 20, /* above any worker's */
    MAX_QUEUES = 256
};

struct trace_buffer {
    size_t used;
    char text[64 * KIB];
};

struct trace {
    int file;
    int64_t origin;
    atomic_size_t dropped; /* for lack of memory */
    pthread_mutex_t lock;  /* for the file and the rest */
    int error;
    size_t n_queues;
    char queues[MAX_QUEUES][2 * DEVICE_NAME_SIZE];
};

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

/* Any bytes become the inside of a valid JSON string. */
static const char *escape(char escaped[ESCAPED_SIZE], const char *text)
{
    char *out = escaped;
    const unsigned char *in = (const unsigned char *)text, *end = in + strnlen(text, MAX_NAME);
    while (in < end) {
        size_t length = *in > 127 ? utf8_length(in) : *in >= ' ' && *in != '"' && *in != '\\';
        if (length)
            out = mempcpy(out, in, length);
        else
            out += snprintf(out, 7, "\\u%04x", *in > 127 ? 0xfffd : *in);
        in += MAX(length, 1);
    }
    *out = '\0';
    return escaped;
}

static void write_out(struct trace *trace, const char *text, size_t length)
{
    pthread_mutex_lock(&trace->lock);
    while (length > 0 && !trace->error) {
        ssize_t written = write(trace->file, text, length);
        if (written >= 0) {
            text += written;
            length -= (size_t)written;
        } else if (errno != EINTR) {
            trace->error = errno;
        }
    }
    pthread_mutex_unlock(&trace->lock);
}

static RILL_PRINTF(2, 3) void print_out(struct trace *trace, const char *format, ...)
{
    char text[LONGEST_EVENT];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    write_out(trace, text, strlen(text));
}

static void name_track(struct trace *trace, size_t track, const char *name)
{
    char escaped[ESCAPED_SIZE];
    print_out(trace,
              ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":1,\"tid\":%zu,"
              "\"args\":{\"name\":\"%s\"}}",
              track, escape(escaped, name));
}

static size_t queue_track(struct trace *trace, const rill_device *device, const char *queue)
{
    char name[sizeof *trace->queues];
    snprintf(name, sizeof name, "%s %s", device->name, queue);
    pthread_mutex_lock(&trace->lock);
    size_t i = 0;
    while (i < trace->n_queues && strcmp(trace->queues[i], name) != 0)
        i++;
    bool is_new = i == trace->n_queues && i < MAX_QUEUES;
    if (is_new)
        memcpy(trace->queues[trace->n_queues++], name, sizeof name);
    pthread_mutex_unlock(&trace->lock);
    if (is_new)
        name_track(trace, FIRST_QUEUE_TRACK + i, name);
    return FIRST_QUEUE_TRACK + i;
}

/* Track 0 would be the idle task to a viewer, and track 1 the process. */
static size_t worker_track(const struct worker *worker)
{
    return worker->index + 2;
}

static RILL_PRINTF(2, 3) void add_event(struct worker *self, const char *format, ...)
{
    struct trace *trace = self->rt->trace;
    if (!self->trace && !(self->trace = alloc_zeroed(1, sizeof *self->trace, "the trace"))) {
        atomic_fetch_add(&trace->dropped, 1);
        return;
    }
    struct trace_buffer *buffer = self->trace;
    if (sizeof buffer->text - buffer->used < LONGEST_EVENT) {
        write_out(trace, buffer->text, buffer->used);
        buffer->used = 0;
    }
    va_list args;
    va_start(args, format);
    buffer->used += (size_t)vsnprintf(buffer->text + buffer->used, LONGEST_EVENT, format, args);
    va_end(args);
}

/* Times are printed as integers, because %f follows the program's locale. */
#define TIME "%" PRId64 ".%03d"
#define MICROSECONDS(time) (time) / 1000, (int)((time) % 1000)

static void add_span(struct worker *self, size_t track, const rill_span *span, const char *args)
{
    char name[ESCAPED_SIZE], category[ESCAPED_SIZE];
    int64_t origin = self->rt->trace->origin, start = MAX(span->start - origin, 0);
    int64_t length = MAX(span->end - origin - start, 0);
    add_event(self,
              ",\n{\"ph\":\"X\",\"name\":\"%s\",\"cat\":\"%s\",\"pid\":1,\"tid\":%zu,"
              "\"ts\":" TIME ",\"dur\":" TIME "%s}",
              escape(name, span->name), escape(category, span->category), track,
              MICROSECONDS(start), MICROSECONDS(length), args);
}

void trace_span(struct worker *self, const rill_device *device, const rill_span *span)
{
    char args[48] = "";
    if (span->bytes)
        snprintf(args, sizeof args, ",\"args\":{\"bytes\":%zu}", span->bytes);
    add_span(self,
             span->queue ? queue_track(self->rt->trace, device, span->queue) : worker_track(self),
             span, args);
}

/* An arrow is tied to the span that encloses its time. */
void trace_item(struct worker *self, const rill_span *span, const struct traced_item *item)
{
    char name[ESCAPED_SIZE], args[ESCAPED_SIZE + 64];
    snprintf(args, sizeof args, ",\"args\":{\"item\":%" PRIu64 ",\"name\":\"%s\"}", item->index,
             escape(name, item->name ? item->name : ""));
    add_span(self, worker_track(self), span, args);
    add_event(self,
              ",\n{\"ph\":\"%c\",\"name\":\"item\",\"cat\":\"item\",\"bp\":\"e\",\"id\":\"%" PRIx64
              "-%" PRIu64 "\",\"pid\":1,\"tid\":%zu,\"ts\":" TIME "}",
              item->is_first  ? 's'
              : item->is_last ? 'f'
                              : 't',
              item->batch, item->index, worker_track(self),
              MICROSECONDS(span->start + 1 - self->rt->trace->origin));
}

void trace_here(rill_device *device, const rill_span *span)
{
    struct worker *self = device->rt->trace ? worker_here(device->rt) : NULL;
    if (self)
        trace_span(self, device, span);
}

void trace_moment(rill_runtime *rt, const char *category, const char *name)
{
    struct visit visit;
    struct worker *self = rt->trace ? worker_enter(rt, &visit, name) : NULL;
    if (!self)
        return;
    int64_t now = clock_now();
    trace_span(self, NULL, &(rill_span){NULL, category, name, now, now, 0});
    worker_leave(self, &visit);
}

/* While another runtime is recording into FILE, this one takes FILE.2, and so on. */
static int open_unshared(const char *path)
{
    char numbered[PATH_MAX];
    for (unsigned number = 2;; number++) {
        int file = open(number == 2 ? path : numbered, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
        struct stat info;
        if (file < 0 || fstat(file, &info) || !S_ISREG(info.st_mode))
            return file;
        bool in_use = flock(file, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
        if (!in_use && !ftruncate(file, 0))
            return file;
        int cause = errno;
        close(file);
        errno = in_use ? ENAMETOOLONG : cause;
        if (!in_use || snprintf(numbered, sizeof numbered, "%s.%u", path, number) >= PATH_MAX)
            return -1;
    }
}

static rill_status fail_writing(const rill_runtime *rt, int error)
{
    return rill_fail(RILL_ERR_IO, "cannot write the trace %s: %s", rt->settings.trace,
                     strerror(error));
}

rill_status trace_open(rill_runtime *rt)
{
    struct trace *trace = alloc_zeroed(1, sizeof *trace, "the trace");
    if (!trace)
        return RILL_ERR_MEMORY;
    trace->file = open_unshared(rt->settings.trace);
    if (trace->file < 0) {
        rill_status status = fail_writing(rt, errno);
        free(trace);
        return status;
    }
    pthread_mutex_init(&trace->lock, NULL);
    trace->origin = clock_now();
    rt->trace = trace;
    /* Some versions of Perfetto stop reading at a top-level key that they do not know. */
    print_out(trace,
              "{\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,"
              "\"args\":{\"name\":\"rill\",\"rill_trace_version\":%d}}",
              FORMAT_VERSION);
    FOR_EACH_WORKER (worker, rt->workers)
        if (worker->index < rt->settings.workers)
            name_track(trace, worker_track(worker), worker->name);
    return trace->error ? fail_writing(rt, trace->error) : RILL_OK;
}

rill_status trace_close(rill_runtime *rt)
{
    struct trace *trace = rt->trace;
    if (!trace)
        return RILL_OK;
    FOR_EACH_WORKER (worker, rt->workers) {
        if (worker->index >= rt->settings.workers)
            name_track(trace, worker_track(worker), worker->name);
        if (worker->trace)
            write_out(trace, worker->trace->text, worker->trace->used);
        free(worker->trace);
    }
    print_out(trace, "\n],\"rill_dropped_events\":%zu}\n", atomic_load(&trace->dropped));
    flock(trace->file, LOCK_UN); /* a forked child shares the lock, and would keep it */
    int error = close(trace->file) && !trace->error ? errno : trace->error;
    free(trace);
    rt->trace = NULL;
    return error ? fail_writing(rt, error) : RILL_OK;
}
