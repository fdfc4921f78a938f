/* What has changed from one run to another, on a terminal. */
#include "profiler/escape.h"
#include "profiler/layout.h"
#include "profiler/units.h"
#include "profiler/views.h"

#include <math.h>

static const char *change_text(char text[], double before, double after)
{
    if (before > 0 && after > 0)
        snprintf(text, QUANTITY_SIZE, "%+.0f%%", 100 * (after - before) / before);
    return before > 0 ? after > 0 ? text : "gone" : after > 0 ? "new" : "-";
}
#define CHANGE(before, after) change_text((char[QUANTITY_SIZE]){0}, before, after)

static void print_times(FILE *out, const char *name, double before, double after)
{
    ROW(out, name, before > 0 ? TIME(1000 * before) : "-", after > 0 ? TIME(1000 * after) : "-",
        CHANGE(before, after));
}

/* The rows of `list`, matched by `key`, whose time has changed most. */
static void compare_list(FILE *out, const char *title, const json_t *const runs[2],
                         const char *list, const char *key, const char *time)
{
    json_t *by_key = json_object(), *rows = json_array();
    const json_t *row;
    for (size_t run = 0; run < 2; run++) {
        FOR_EACH_IN (row, runs[run], list) {
            json_t *pair = json_object_get(by_key, string_at(row, key));
            if (!pair) {
                json_array_append_new(rows, pair = json_pack("{ss}", "name", string_at(row, key)));
                json_object_set(by_key, string_at(row, key), pair);
            }
            json_object_set(pair, run ? "after" : "before", json_object_get(row, time));
            json_object_set_new(
                pair, "change",
                json_real(fabs(number_at(pair, "after") - number_at(pair, "before"))));
        }
    }
    rank_by(rows, "change");
    if (json_array_size(rows))
        fprintf(out, "\n%s\n", title);
    for (size_t i = 0; i < MOST_ROWS && (row = json_array_get(rows, i)); i++)
        print_times(out, string_at(row, "name"), number_at(row, "before"), number_at(row, "after"));
    json_decref(rows);
    json_decref(by_key);
}

void write_comparison(FILE *out, const char *other_path, const json_t *other,
                      const struct analysis *a)
{
    static const char *const times[][2] = {{"wall", "wall_us"},
                                           {"work", "work_us"},
                                           {"critical path", "span_us"},
                                           {"the program's own code", "program_us"}};
    static const char *const counts[][2] = {{"workers", "workers"},
                                            {"tasks", "tasks"},
                                            {"batch stages", "stages"},
                                            {"copies", "copies"},
                                            {"events dropped", "dropped_events"}};
    const json_t *const runs[] = {other, a->summary};
    for (size_t run = 0; run < 2; run++) {
        labelled(out, run ? "after" : "before");
        print_escaped(out, run ? a->trace.path : other_path, "");
        fputs(json_is_true(json_object_get(runs[run], "complete")) ? "\n" : " (incomplete)\n", out);
    }
    fputc('\n', out);
    ROW(out, "", "before", "after", "change");
    for (size_t i = 0; i < COUNT_OF(times); i++)
        print_times(out, times[i][0], number_at(other, times[i][1]),
                    number_at(a->summary, times[i][1]));
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        double before = number_at(other, counts[i][1]), after = number_at(a->summary, counts[i][1]);
        if (before + after > 0)
            ROW(out, counts[i][0], COUNT(before), COUNT(after), CHANGE(before, after));
    }
    compare_list(out, "Work, by name", runs, "names", "name", "total_us");
    compare_list(out, "Waiting, by cause", runs, "waiting", "cause", "idle_us");
    compare_list(out, "Findings, by cost", runs, "findings", "kind", "cost_us");
}
