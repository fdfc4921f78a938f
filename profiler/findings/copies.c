#include "profiler/findings/copies.h"

#include <math.h>
#include <string.h>

bool is_copy_for(const struct trace *t, const struct span *s, const char *cause)
{
    return s->kind == COPY && !strcmp(text_of(t, s->detail), cause);
}

struct finding find_returns(struct inquiry *q, const char *cause, const char *cause_back,
                            const char *what, const char *advice)
{
    const struct trace *t = q->trace;
    double bytes = 0, bytes_back = 0, *by_name = NEW(double, t->n_strings);
    size_t count = 0;
    const struct span *worst = t->spans;
    FOR_EACH_SPAN (s, t) {
        bytes_back += is_copy_for(t, s, cause_back) ? (double)s->amount : 0;
        if (!is_copy_for(t, s, cause))
            continue;
        count++;
        bytes += (double)s->amount;
        double weight = by_name[t->spans[s->parent].name] += s->own + 1;
        worst = weight >= by_name[t->spans[worst->parent].name] ? s : worst;
    }
    free(by_name);
    if (count < A_HABIT)
        return (struct finding){0};
    FOR_EACH_SPAN (s, t) {
        double share = is_copy_for(t, s, cause)        ? 1
                       : is_copy_for(t, s, cause_back) ? fmin(bytes / fmax(bytes_back, 1), 1)
                                                       : 0;
        shorten(q, q->graph->code[s - t->spans].begin, share * s->own);
    }
    uint32_t name = t->spans[worst->parent].name;
    return (struct finding){gain(q) + claim(q, (double)count * A_TRIP),
                            json_sprintf("%s times, %s in all, %s, mostly for \"%s\".",
                                         COUNT(count), BYTES(bytes), what, text_of(t, name)),
                            advice, name};
}
