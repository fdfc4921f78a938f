#include "profiler/findings/findings.h"

#include "profiler/findings/rules.h"

/* Causes come before the symptoms that they would show as. */
static const struct {
    const char *kind;
    rule_fn *find;
} rules[] = {
    {"lost CPU time", find_lost_cpu_time},
    {"blocked in a task", find_blocked_tasks},
    {"compile time", find_compile_time},
    {"fall-back", find_fall_backs},
    {"eviction thrash", find_thrash},
    {"repeated upload", find_repeated_uploads},
    {"data bouncing", find_bouncing},
    {"serial stage", find_serial_stage},
    {"tasks too small", find_small_tasks},
    {"poor locality", find_poor_locality},
    {"slow submitter", find_slow_submitter},
    {"serial code", find_serial_code},
    {"straggler", find_straggler},
    {"serial chain", find_serial_chain}, /* its mending leaves nothing for another rule */
};

static json_t *describe(const struct analysis *a, const char *kind, struct finding found)
{
    const struct trace *t = &a->trace;
    static const char *const sentences[] = {
        [UNKNOWN_BOUND] = "",
        [MEMORY_BOUND] = " That op is bound by memory.",
        [ARITHMETIC_BOUND] = " That op is bound by arithmetic.",
        [OVERHEAD_BOUND] = " That op is too brief to be bound by memory or arithmetic."};
    enum bound bound = bound_of(&t->machine, &a->tallies[found.name].load);
    json_t *what = json_sprintf("%s%s", json_string_value(found.what), sentences[bound]);
    json_decref(found.what);
    return json_pack("{ss sf so ss ss* ss* ss*}", "kind", kind, "cost_us",
                     microseconds(MIN(found.cost, t->wall)), "what", what, "advice", found.advice,
                     "name", found.name ? text_of(t, found.name) : NULL, "datum",
                     found.datum && found.datum->name ? text_of(t, found.datum->name) : NULL,
                     "bound", bound_names[bound]);
}

json_t *find_findings(const struct analysis *a)
{
    json_t *findings = json_array();
    struct inquiry q;
    inquiry_open(&q, a);
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        struct finding found = rules[i].find(&q);
        if (found.what)
            json_array_append_new(findings, describe(a, rules[i].kind, found));
        inquiry_reset(&q);
    }
    inquiry_close(&q);
    rank_by(findings, "cost_us");
    return findings;
}
