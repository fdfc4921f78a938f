#include "profiler/trace.h"

#define AS_NAME(name, text) text,
const char *const kind_names[N_KINDS] = {SPAN_KINDS(AS_NAME)};
const char *const place_names[ELSEWHERE + 1] = {"worker", "caller", "blocking",
                                                "device", "queue",  "user"};

void trace_free(struct trace *t)
{
    for (size_t i = 0; i < t->n_strings; i++)
        free(t->strings[i].text);
    free(t->strings);
    free(t->spans);
    free(t->tracks);
    free(t->points);
    free(t->after);
    free(t->messages);
    free(t->kernels);
    free(t->data);
    free(t->accesses);
    free(t->absences);
    free(t->host_copies);
}
