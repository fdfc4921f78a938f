/* Pairing the ranks' parts in each message and collective, which have one annotation. */
#include "profiler/trace.h"

#include <math.h>
#include <string.h>

static bool is_part(const struct trace *t, const struct span *s)
{
    return s->kind <= OP && !strncmp(text_of(t, s->annotation), "mpi ", strlen("mpi "));
}

/* A worker notices an arrival only between tasks, so most messages seem slower than they were. Each
 * counts as the quickest of its name and size. */
static void take_quickest(struct trace *t)
{
    json_t *quickest = must(json_object());
    for (int pass = 0; pass < 2; pass++) {
        for (struct message *m = t->messages; m < t->messages + t->n_messages; m++) {
            const struct span *s = &t->spans[m->span];
            const char *size = strrchr(text_of(t, s->annotation), ',');
            char key[64];
            snprintf(key, sizeof key, "%u%s", s->name, size ? size : "");
            const json_t *known = json_object_get(quickest, key);
            m->time = fmin(m->arrived - m->sent, known ? json_real_value(known) : INFINITY);
            if (m->receives && !s->has_failed)
                json_object_set_new_nocheck(quickest, key, json_real(m->time));
        }
    }
    json_decref(quickest);
}

void find_messages(struct trace *t)
{
    double *sent = NEW(double, t->n_strings), *completed = NEW(double, t->n_spans);
    FOR_EACH_SPAN (s, t) {
        const char *name = text_of(t, s->name);
        if (s->kind == BOOKKEEPING && s->is_step)
            completed[s->parent] = s->end;
        if (!is_part(t, s))
            continue;
        struct message m = {(uint32_t)(s - t->spans), .sends = strcmp(name, "receive") != 0,
                            .receives = strcmp(name, "send") != 0};
        APPEND(t->messages, t->n_messages) = m;
        if (m.sends)
            sent[s->annotation] = fmax(sent[s->annotation], s->end);
    }
    for (struct message *m = t->messages; m < t->messages + t->n_messages; m++) {
        const struct span *s = &t->spans[m->span];
        m->sent = fmax(sent[s->annotation], s->end);
        m->arrived =
            m->receives && sent[s->annotation] > 0 ? fmax(completed[m->span], m->sent) : m->sent;
    }
    free(sent);
    free(completed);
    take_quickest(t);
}
