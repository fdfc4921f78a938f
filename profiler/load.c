#include "profiler/load.h"

#include "profiler/escape.h"
#include "profiler/events.h"
#include "profiler/ranks.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { NEWEST_VERSION = 2, FIRST_CALLER = 2, MOST_WORKERS = 1 << 14, ID_BITS = 42 };

struct loader {
    struct trace *trace;
    json_t *strings, *tracks; /* their indices */
    uint64_t first_id;        /* which keeps each file's ids apart */
    uint64_t version, workers, skipped, earlier;
};

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static double within(const json_t *number, double most)
{
    return fmin(fmax(json_number_value(number), 0), most);
}

static uint64_t whole(const json_t *number)
{
    return (uint64_t)within(number, 0x1p53);
}

static uint64_t whole_at(const json_t *object, const char *key)
{
    return whole(json_object_get(object, key));
}

static uint64_t id_of(const struct loader *l, const json_t *number)
{
    uint64_t id = whole(number) % (UINT64_C(1) << ID_BITS);
    return id ? l->first_id + id : 0;
}

/* At most three years; negative if it is missing. */
static double time_at(const json_t *object, const char *key)
{
    const json_t *number = json_object_get(object, key);
    return json_is_number(number) ? round(1000 * within(number, 1e14)) : -1;
}

static size_t index_in(const char *const names[], size_t count, const char *name)
{
    size_t i = 0;
    while (i < count && strcmp(names[i], name) != 0)
        i++;
    return i;
}

static uint32_t intern(struct loader *l, const char *text)
{
    const json_t *known = json_object_get(l->strings, text);
    if (known)
        return (uint32_t)json_integer_value(known);
    struct trace *t = l->trace;
    json_object_set_new_nocheck(l->strings, text, json_integer((json_int_t)t->n_strings));
    APPEND(t->strings, t->n_strings).text = must(strdup(text));
    return (uint32_t)t->n_strings - 1;
}

static uint32_t interned_at(struct loader *l, const json_t *object, const char *key)
{
    const char *text = text_at(object, key);
    return *text ? intern(l, text) : 0;
}

static uint16_t track_numbered(struct loader *l, uint64_t number)
{
    struct trace *t = l->trace;
    const char *key = (const char *)&number;
    const json_t *known = json_object_getn(l->tracks, key, sizeof number);
    if (known || t->n_tracks > UINT16_MAX)
        return (uint16_t)json_integer_value(known);
    json_object_setn_new_nocheck(l->tracks, key, sizeof number,
                                 json_integer((json_int_t)t->n_tracks));
    APPEND(t->tracks, t->n_tracks) = (struct track){.number = number, .place = ELSEWHERE};
    return (uint16_t)(t->n_tracks - 1);
}

/* Ranks add their CPUs, and are taken to share one memory. */
static void take_machine(struct machine *m, const json_t *args)
{
    double cpu_time = fmax(time_at(args, "cpu_time"), 0);
    m->cpus += (double)whole_at(args, "cpus");
    m->cpu_time += cpu_time;
    m->others_cpu_time += fmax(cpu_time - fmax(time_at(args, "workers_cpu_time"), 0), 0);
    m->cache = (double)whole_at(args, "cache");
    m->bandwidth = fmax(m->bandwidth, (double)whole_at(args, "bandwidth") / SECOND);
    m->bandwidth_of_one =
        fmax(m->bandwidth_of_one, (double)whole_at(args, "bandwidth_of_one") / SECOND);
}

static void take_metadata(struct loader *l, const json_t *event, const json_t *args)
{
    if (json_object_get(args, "rill_trace_version")) {
        l->version = whole_at(args, "rill_trace_version");
        l->workers = MAX(MIN(whole_at(args, "workers"), MOST_WORKERS), 1);
    } else if (!strcmp(text_at(event, "name"), "rill_machine")) {
        take_machine(&l->trace->machine, args);
    } else if (!strcmp(text_at(event, "name"), "thread_name")) {
        uint16_t index = track_numbered(l, whole_at(event, "tid"));
        struct track *track = &l->trace->tracks[index];
        track->name = interned_at(l, args, "name");
        track->place = index_in(place_names, ELSEWHERE, text_at(args, "kind"));
        if (track->number == FIRST_CALLER)
            track->place = WORKER;
    }
}

static void take_origin(struct loader *l, struct span *s, const json_t *args)
{
    struct trace *t = l->trace;
    s->id = id_of(l, json_object_get(args, "id"));
    s->group = id_of(l, json_object_get(args, "group"));
    s->is_step = json_object_get(args, "for") && !s->id;
    s->parent = id_of(l, json_object_get(args, s->is_step ? "for" : "parent"));
    s->is_detached = json_object_get(args, "detached");
    s->is_stolen = json_object_get(args, "stolen");
    s->submitted = fmin(time_at(args, "submitted"), s->start);
    s->ready = fmin(fmax(time_at(args, "ready"), s->submitted), s->start);
    if (s->submitted >= 0 && !s->parent)
        s->by = track_numbered(l, MAX(whole_at(args, "by"), FIRST_CALLER));
    const json_t *after = json_object_get(args, "after");
    s->first_after = (uint32_t)t->n_after;
    for (; s->n_after < json_array_size(after); s->n_after++)
        APPEND(t->after, t->n_after) = id_of(l, json_array_get(after, s->n_after));
}

static void take_accesses(struct loader *l, struct span *s, const json_t *args)
{
    struct trace *t = l->trace;
    const json_t *data = json_object_get(args, "data"), *mention;
    const char *modes = text_at(args, "modes");
    s->first_access = (uint32_t)t->n_accesses;
    for (; s->n_access < UINT8_MAX && *modes && (mention = json_array_get(data, s->n_access));
         s->n_access++) {
        uint64_t id = id_of(l, json_is_array(mention) ? json_array_get(mention, 0) : mention);
        const char *name = json_string_value(json_array_get(mention, 2));
        if (json_is_array(mention))
            APPEND(t->data, t->n_data) = (struct datum){id, name ? intern(l, name) : 0,
                                                        (double)whole(json_array_get(mention, 1))};
        APPEND(t->accesses, t->n_accesses) = (struct access){id, (unsigned char)*modes++};
    }
}

static void take_kernel(struct loader *l, struct span *s, const json_t *args)
{
    struct kernel kernel = {interned_at(l, args, "layer"), json_object_get(args, "moves"),
                            (double)whole_at(args, "flops"), (double)whole_at(args, "bytes")};
    if (kernel.layer || kernel.flops > 0 || kernel.bytes > 0) {
        APPEND(l->trace->kernels, l->trace->n_kernels) = kernel;
        s->kernel = (uint32_t)l->trace->n_kernels;
    }
}

static void take_absence(struct loader *l, const json_t *event, const json_t *args)
{
    struct absence absence = {
        {time_at(args, "since"), time_at(event, "ts"), track_numbered(l, whole_at(event, "tid"))},
        fmax(time_at(args, "blocked"), 0),
        fmax(time_at(args, "preempted"), 0),
        (double)whole_at(args, "disk")};
    APPEND(l->trace->absences, l->trace->n_absences) = absence;
}

static void take_host_copy(struct loader *l, const json_t *event, const json_t *args)
{
    double start = fmax(time_at(event, "ts"), 0);
    struct host_copy copy = {
        {start, start + fmax(time_at(event, "dur"), 0), track_numbered(l, whole_at(event, "tid"))},
        interned_at(l, event, "name"),
        !strcmp(text_at(args, "cause"), "input"),
        (double)whole_at(args, "bytes"),
        whole_at(args, "digest")};
    APPEND(l->trace->host_copies, l->trace->n_host_copies) = copy;
}

static void take_span(struct loader *l, const json_t *event, const json_t *args)
{
    struct span s = {
        .kind = (uint8_t)index_in(kind_names, PROGRAM, text_at(event, "cat")),
        .track = track_numbered(l, whole_at(event, "tid")),
        .start = time_at(event, "ts"),
        .annotation = interned_at(l, args, "annotation"),
        .has_failed = json_object_get(args, "status"),
    };
    s.end = s.start + time_at(event, "dur");
    if (s.start < 0 || s.end < s.start || !s.track) {
        l->skipped++;
        return;
    }
    s.kind = s.kind == PROGRAM ? USER : s.kind;
    s.launched = !strcmp(text_at(args, "cat"), kind_names[OP]) ? OP : TASK;
    s.name = interned_at(l, s.kind == LAUNCH ? args : event, "name");
    if (s.kind == COMPILE) { /* which would otherwise be counted with the op of its name */
        json_t *name = must(json_sprintf("compile %s", text_at(event, "name")));
        s.name = intern(l, json_string_value(name));
        json_decref(name);
    }
    s.detail = interned_at(l, args, s.kind == COPY ? "cause" : "shapes");
    s.amount = s.kind == PART                  ? (uint64_t)fmax(time_at(args, "longest"), 0)
               : json_object_get(args, "item") ? whole_at(args, "item") + 1
               : s.kind == OP || s.kind == LAUNCH
                   ? 0
                   : whole_at(args, s.kind == WAIT ? "parts" : "bytes");
    s.extra = whole_at(args, s.kind == PART ? "pieces" : "digest");
    if (s.kind == OP || s.kind == LAUNCH)
        take_kernel(l, &s, args);
    take_accesses(l, &s, args);
    take_origin(l, &s, args);
    l->earlier += s.kind <= OP && json_object_get(args, "earlier");
    APPEND(l->trace->spans, l->trace->n_spans) = s;
}

static void take(const char *key, const json_t *value, void *context)
{
    struct loader *l = context;
    struct trace *t = l->trace;
    const json_t *args = json_object_get(value, "args");
    const char *phase = key || l->version > NEWEST_VERSION ? "" : text_at(value, "ph");
    if (key && !strcmp(key, "rill_dropped_events"))
        t->dropped += whole(value);
    else if (*phase == 'i' && !strcmp(text_at(value, "cat"), "cpu"))
        take_absence(l, value, args);
    else if (*phase == 'X' && !strcmp(text_at(value, "cat"), "host copy"))
        take_host_copy(l, value, args);
    else if (*phase == 'X')
        take_span(l, value, args);
    else if (*phase == 'M')
        take_metadata(l, value, args);
    else if (*phase == 'C')
        APPEND(t->points, t->n_points) = (struct point){
            interned_at(l, value, "name"), !strcmp(text_at(value, "cat"), "memory"),
            fmax(time_at(value, "ts"), 0), json_number_value(json_object_get(args, "value"))};
}

static void complain_of_version(const char *path, uint64_t version)
{
    char text[128];
    snprintf(text, sizeof text,
             "its format has version %" PRIu64 ", and this Rill reads up to version %d", version,
             NEWEST_VERSION);
    complain(path, text, "; use a later release");
}

static bool is_usable(const struct loader *l, const char *path, const struct ending *ending)
{
    const char *trouble = ending->trouble;
    if (ending->is_unreadable)
        complain(path, "", trouble);
    else if (!l->version)
        complain(path,
                 "not a trace from Rill: ", *trouble ? trouble : "it has no rill_trace_version");
    else if (l->version > NEWEST_VERSION)
        complain_of_version(path, l->version);
    else if (*trouble)
        complain(path, "warning: the report covers only a part, because ", trouble);
    if (l->earlier)
        complain(path,
                 "warning: the critical path may be too short, because the dependencies of tasks "
                 "submitted before the recording began are unknown",
                 "");
    return !ending->is_unreadable && l->version && l->version <= NEWEST_VERSION;
}

static uint32_t with_rank(struct loader *l, size_t rank, uint32_t name)
{
    json_t *text = must(json_sprintf("rank %zu %s", rank, text_of(l->trace, name)));
    name = intern(l, json_string_value(text));
    json_decref(text);
    return name;
}

static bool read_file(struct loader *l, struct source *source, bool is_one_of_several)
{
    struct trace *t = l->trace;
    json_object_clear(l->tracks);
    struct ending ending = events_read(source->path, take, l);
    t->is_complete &= !ending.trouble[0];
    t->dropped += l->skipped;
    t->workers = MIN(t->workers + l->workers, MOST_WORKERS);
    source_find_rank(source, t);
    for (struct track *track = t->tracks + source->first_track; track < t->tracks + t->n_tracks;
         track++) {
        if (is_one_of_several)
            track->name = with_rank(l, source->rank, track->name);
        if (track->place == CALLER || track->number == FIRST_CALLER)
            APPEND(t->spans, t->n_spans) = (struct span){.kind = PROGRAM,
                                                         .name = intern(l, "the program"),
                                                         .track = (uint16_t)(track - t->tracks),
                                                         .submitted = -1};
    }
    for (size_t i = source->first_point; is_one_of_several && i < t->n_points; i++)
        t->points[i].name = with_rank(l, source->rank, t->points[i].name);
    return is_usable(l, source->path, &ending);
}

bool trace_read(struct trace *t, char *const paths[], size_t n)
{
    *t = (struct trace){paths[0], n, .is_complete = true};
    struct loader l = {t, must(json_object()), must(json_object())};
    intern(&l, "");
    APPEND(t->spans, t->n_spans) = (struct span){.kind = USER};
    APPEND(t->tracks, t->n_tracks) = (struct track){.place = ELSEWHERE};
    APPEND(t->data, t->n_data) = (struct datum){0};
    struct source *sources = NEW(struct source, n);
    bool usable = true;
    for (size_t i = 0; usable && i < n; i++) {
        l = (struct loader){t, l.strings, l.tracks, .first_id = (uint64_t)i << ID_BITS};
        sources[i] = (struct source){paths[i], t->n_spans, t->n_points, t->n_tracks, .rank = i};
        usable = read_file(&l, &sources[i], n > 1);
    }
    json_decref(l.strings);
    json_decref(l.tracks);
    if ((usable = usable && sources_belong_together(sources, n))) {
        sources_line_up(sources, n, t);
        trace_link(t);
    }
    free(sources);
    return usable;
}
