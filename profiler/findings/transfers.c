/* Inputs that go to a device needlessly. A run is a row of rounds: inputs go in, kernels run, and
 * results come out. A tensor's input is copied by the thread that makes it, and again by an upload
 * unless the device shares the host's memory. */
#include "profiler/findings/copies.h"
#include "profiler/findings/rules.h"
#include "profiler/stretches.h"

#include <math.h>

enum fault { NO_FAULT, REPEATS, BOUNCES };

struct event {
    enum { INPUT, KERNEL, RESULT } kind;
    double start, length, bytes;
    uint64_t digest;
    const struct span *span; /* it has one of these two */
    const struct host_copy *host_copy;
    bool was_seen;
    enum fault fault;
};

static int by_start(const void *a, const void *b)
{
    return ORDER(((const struct event *)a)->start, ((const struct event *)b)->start);
}

static int by_contents(const void *first, const void *second)
{
    const struct event *a = first, *b = second;
    return a->digest != b->digest ? ORDER(a->digest, b->digest)
           : a->bytes != b->bytes ? ORDER(a->bytes, b->bytes)
           : !a->span != !b->span ? ORDER(!a->span, !b->span)
                                  : by_start(a, b);
}

static struct event *list_events(const struct trace *t, size_t *count)
{
    struct event *events = NULL;
    size_t n = 0;
    FOR_EACH_SPAN (s, t) {
        struct event e = {KERNEL, s->start, s->end - s->start, (double)s->amount, s->extra, s};
        e.kind = is_copy_for(t, s, "input")              ? INPUT
                 : is_copy_for(t, s, "needed elsewhere") ? RESULT
                                                         : KERNEL;
        if (e.kind == KERNEL) /* how much a user's kernel touches is unknown */
            e.bytes = kernel_of(t, s) ? kernel_of(t, s)->bytes : INFINITY;
        if (e.kind != KERNEL ||
            (s->kind <= OP && (place_of(t, s) == QUEUE || place_of(t, s) == DEVICE)))
            APPEND(events, n) = e;
    }
    for (const struct host_copy *c = t->host_copies; c < t->host_copies + t->n_host_copies; c++)
        APPEND(events, n) = (struct event){c->is_input ? INPUT : RESULT,
                                           c->when.start,
                                           c->when.end - c->when.start,
                                           c->bytes,
                                           c->digest,
                                           .host_copy = c};
    SORT(events, n, by_contents);
    for (struct event *e = events + 1; n && e < events + n; e++)
        e->was_seen = e->digest && e->digest == e[-1].digest && e->bytes == e[-1].bytes &&
                      !e->span == !e[-1].span;
    SORT(events, n, by_start);
    *count = n;
    return events;
}

/* Inputs that are sent again are a fault of their own, unless as much comes back. A round bounces
 * if its kernels do little more than pass over what is copied, or take less time than the copies.
 * Returns the round's end. */
static struct event *judge_round(struct event *begin, const struct event *end, size_t *n_bouncing)
{
    double time[RESULT + 1] = {0}, largest[RESULT + 1] = {0}, traffic = 0, seen[2] = {0};
    size_t count[RESULT + 1] = {0};
    struct event *last = begin;
    for (; last < end && !(last->kind == INPUT && count[RESULT]); last++) {
        count[last->kind]++;
        time[last->kind] += last->length;
        largest[last->kind] = fmax(largest[last->kind], last->bytes);
        traffic += last->kind == KERNEL ? last->bytes : 0;
        seen[!last->span] += last->was_seen ? last->bytes : 0;
    }
    bool bounces = count[INPUT] && count[KERNEL] && count[RESULT] &&
                   (2 * (largest[INPUT] + largest[RESULT]) >= traffic ||
                    time[INPUT] + time[RESULT] >= time[KERNEL]);
    *n_bouncing += bounces;
    for (struct event *e = begin; e < last; e++)
        e->fault = e->kind == KERNEL                                     ? NO_FAULT
                   : e->was_seen && seen[!e->span] > 4 * largest[RESULT] ? REPEATS
                   : bounces                                             ? BOUNCES
                                                                         : NO_FAULT;
    return last;
}

/* A large copy is a parallel loop, whose other parts are on other tracks. */
static void drop_host_copy(struct inquiry *q, const struct host_copy *copy)
{
    size_t n;
    struct stretch *stretches = find_stretches(q->trace, copy->when, &n);
    for (const struct stretch *s = stretches; s < stretches + n; s++) {
        struct range code = q->graph->code[s->span];
        if (!q->graph->histories[code.begin].loop)
            shorten(q, graph_node_at(q->graph, s->span, s->end), s->length);
        for (uint32_t u = code.begin; u < code.end && q->graph->histories[u].loop; u++)
            shorten(q, u, INFINITY);
    }
    free(stretches);
}

struct tally_of_copies {
    double cost, count, bytes; /* of the inputs; for bouncing, the count is of rounds */
    uint32_t datum_name;
    uint32_t kernel_name; /* of the last that followed one */
    bool are_tensors;
};

static struct tally_of_copies drop_copies(struct inquiry *q, enum fault fault)
{
    size_t n, n_bouncing = 0;
    struct event *events = list_events(q->trace, &n);
    for (struct event *e = events; e < events + n;)
        e = judge_round(e, events + n, &n_bouncing);
    struct tally_of_copies found = {0};
    double counts[2] = {0}, bytes[2] = {0}, most_to_claim = 0, copying = 0;
    bool follows_one = false;
    for (const struct event *e = events; e < events + n; e++) {
        if (e->kind == KERNEL && follows_one)
            found.kernel_name = e->span->name;
        follows_one = e->kind == INPUT && (follows_one || e->fault == fault);
        if (e->fault != fault)
            continue;
        if (e->span)
            shorten(q, q->graph->code[e->span - q->trace->spans].begin, INFINITY);
        else
            drop_host_copy(q, e->host_copy);
        copying += e->length;
        most_to_claim += e->length + A_TRIP / 2.0;
        if (e->kind == INPUT) {
            counts[!e->span]++;
            bytes[!e->span] += e->bytes;
            found.datum_name =
                e->span && e->span->annotation ? e->span->annotation : found.datum_name;
        }
    }
    free(events);
    found.are_tensors = bytes[1] > 0 && bytes[1] >= bytes[0] / 2;
    found.count = fault == BOUNCES ? (double)n_bouncing : counts[found.are_tensors];
    found.bytes = bytes[found.are_tensors];
    if (found.count < A_HABIT)
        return found;
    found.cost = gain(q) + claim(q, most_to_claim);
    if (!(counts[0] > 0)) /* beside kernels that share their memory, copies are not free */
        found.cost = fmax(found.cost, copying);
    return found;
}

struct finding find_repeated_uploads(struct inquiry *q)
{
    struct tally_of_copies copies = drop_copies(q, REPEATS);
    if (!is_notable(q, copies.cost))
        return (struct finding){0};
    const char *name = text_of(q->trace, copies.are_tensors ? 0 : copies.datum_name);
    return (struct finding){
        copies.cost,
        json_sprintf("%s times, %s in all, a device was sent an input%s%s%s that it had been sent "
                     "before, and that seems unchanged.",
                     COUNT(copies.count), BYTES(copies.bytes), *name ? " (\"" : "", name,
                     *name ? "\")" : ""),
        copies.are_tensors
            ? "Make that tensor once, before the loop, and keep it. In a batch, put it in `shared`."
            : "A wait takes wrapped memory back from the device. Make that datum once, with "
              "rill_data_adopt() or rill_data_new(), so that it stays there."};
}

struct finding find_bouncing(struct inquiry *q)
{
    struct finding found = find_returns(
        q, "round trip", "needed elsewhere", "data came from a device and went back",
        "Give the step on the host a device variant, drop a needless wait, or stay on the CPU.");
    if (found.what)
        return found;
    struct tally_of_copies copies = drop_copies(q, BOUNCES);
    if (!is_notable(q, copies.cost))
        return (struct finding){0};
    return (struct finding){
        copies.cost,
        json_sprintf("%s times, %s in all, an input went to a device for a little work, such as "
                     "\"%s\", and the result was fetched at once.",
                     COUNT(copies.count), BYTES(copies.bytes),
                     text_of(q->trace, copies.kernel_name)),
        copies.are_tensors
            ? "Keep the tensor on the device from one step to the next, and call rill_read() once "
              "at the end; or stay on the CPU."
            : "Do more on the device for each trip, or stay on the CPU.",
        copies.kernel_name};
}
