/* The report on a terminal. */
#include "profiler/escape.h"
#include "profiler/layout.h"
#include "profiler/units.h"
#include "profiler/views.h"

#include <math.h>
#include <string.h>

#define TIME_AT(object, key) TIME(1000 * number_at(object, key))

static const char *share_text(char text[], double part, double whole)
{
    snprintf(text, QUANTITY_SIZE, "%.0f%%", whole > 0 ? 100 * part / whole : 0);
    return text;
}
#define SHARE(part, whole) share_text((char[QUANTITY_SIZE]){0}, part, whole)

static void print_heading(FILE *out, const struct analysis *a)
{
    static const char *const counts[][2] = {{"stages", "batch stages"},
                                            {"failed", "failed or skipped"},
                                            {"copies", "copies"},
                                            {"steals", "steals"},
                                            {"dropped_events", "events DROPPED"}};
    const json_t *s = a->summary;
    print_escaped(out, a->trace.path, "");
    if (a->trace.n_files > 1)
        fprintf(out, " and %zu more", a->trace.n_files - 1);
    fprintf(out, ": tasks %s, workers %zu", COUNT(number_at(s, "tasks")), a->trace.workers);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (number_at(s, counts[i][0]) > 0)
            fprintf(out, ", %s %s", counts[i][1], COUNT(number_at(s, counts[i][0])));
    fprintf(out, "%s\n\nwall %s   work %s   critical path %s   parallelism %.1f\n\n",
            a->trace.is_complete ? "" : " (incomplete)", TIME_AT(s, "wall_us"),
            TIME_AT(s, "work_us"), TIME_AT(s, "span_us"), number_at(s, "parallelism"));
}

/* Neighbours of one name are counted together. */
static void print_path(FILE *out, const struct analysis *a)
{
    struct paragraph p = labelled(out, "path");
    size_t runs = 0, rest = 0, position = 0;
    double step;
    for (uint32_t span = path_next(&a->graph, &position, &step); span; runs++) {
        uint32_t name = a->trace.spans[span].name;
        size_t count = 0;
        double time = 0;
        for (; span && a->trace.spans[span].name == name;
             span = path_next(&a->graph, &position, &step)) {
            count++;
            time += step;
        }
        if (runs >= MOST_ROWS) {
            rest += count;
            continue;
        }
        char *shown = shortened(text_of(&a->trace, name));
        PHRASE(&p, "%s%s%s%s %s", runs ? "→ " : "", count > 1 ? COUNT(count) : "",
               count > 1 ? " × " : "", shown, TIME(time));
        free(shown);
    }
    if (rest || !runs)
        PHRASE(&p, rest ? "→ %s more" : "none", COUNT(rest));
    fputs("\n\n", out);
}

static void print_names(FILE *out, const json_t *summary)
{
    const json_t *row;
    double more = number_at(summary, "unlisted_names");
    ROW(out, "name", "count", "total", "share", "median", "longest", "on path");
    FOR_EACH_IN (row, summary, "names") {
        more += i >= MOST_ROWS;
        if (i < MOST_ROWS)
            ROW(out, string_at(row, "name"), COUNT(number_at(row, "count")),
                TIME_AT(row, "total_us"),
                SHARE(number_at(row, "total_us"), number_at(summary, "work_us")),
                TIME_AT(row, "median_us"), TIME_AT(row, "longest_us"),
                number_at(row, "path_count") > 0 ? TIME_AT(row, "path_us") : "-");
    }
    if (more > 0)
        fprintf(out, "and %s more\n", COUNT(more));
    fputc('\n', out);
}

static const char *rate_text(char text[], double rate)
{
    snprintf(text, QUANTITY_SIZE, rate > 0 ? "%.*f" : "-", rate < 100, rate);
    return text;
}
#define RATE_AT(object, key) rate_text((char[QUANTITY_SIZE]){0}, number_at(object, key))

/* Their names are long, and differ at their ends, so they come last and whole. */
static void print_layers(FILE *out, const json_t *summary, size_t most)
{
    static const char *const heads[] = {"time", "share", "GFLOP/s", "GB/s"};
    const json_t *row;
    size_t n = json_array_size(json_object_get(summary, "layers"));
    double total = 0;
    FOR_EACH_IN (row, summary, "layers")
        total += number_at(row, "total_us");
    for (size_t i = 0; i < COUNT_OF(heads); i++)
        print_cell(out, heads[i]);
    fputs("  layer\n", out);
    FOR_EACH_IN (row, summary, "layers") {
        if (i == most)
            break;
        print_cell(out, TIME_AT(row, "total_us"));
        print_cell(out, SHARE(number_at(row, "total_us"), total));
        print_cell(out, RATE_AT(row, "gflop_per_s"));
        print_cell(out, RATE_AT(row, "gb_per_s"));
        fputs("  ", out);
        print_escaped(out, string_at(row, "name"), "");
        fputc('\n', out);
    }
    if (n > most)
        fprintf(out, "and %s more, which --layers lists\n", COUNT(n - most));
}

void write_layers(FILE *out, const struct analysis *a)
{
    print_layers(out, a->summary, SIZE_MAX);
}

/* Of the ops that take a good share of the work. */
static void print_bounds(FILE *out, const json_t *summary)
{
    const json_t *row;
    struct paragraph p = {0};
    FOR_EACH_IN (row, summary, "names") {
        const char *bound = string_at(row, "bound");
        if (!bound || 10 * number_at(row, "total_us") < number_at(summary, "work_us"))
            continue;
        const char *before = p.out ? "· " : "";
        char *shown = shortened(string_at(row, "name"));
        bool has_flops = *bound == 'a' && number_at(row, "gflop_per_s") > 0;
        p = p.out ? p : labelled(out, "bound by");
        PHRASE(&p, "%s%s: %s, at %s %s", before, bound, shown,
               RATE_AT(row, has_flops ? "gflop_per_s" : "gb_per_s"),
               has_flops ? "GFLOP/s" : "GB/s");
        free(shown);
    }
    if (p.out)
        fputc('\n', out);
}

static void print_stalls(FILE *out, const json_t *summary)
{
    double work = number_at(summary, "work_us"), blocked = number_at(summary, "blocked_us"),
           preempted = number_at(summary, "preempted_us");
    if (100 * (blocked + preempted) <= work)
        return;
    struct paragraph p = labelled(out, "in tasks");
    PHRASE(&p, "running: %s, blocked: %s, preempted: %s", SHARE(work - blocked - preempted, work),
           SHARE(blocked, work), SHARE(preempted, work));
    fputc('\n', out);
}

/* Many workers are given as a range. */
static void print_use(FILE *out, const json_t *summary)
{
    const json_t *row;
    double wall = number_at(summary, "wall_us"), workers = number_at(summary, "workers"),
           least = wall, most = 0;
    struct paragraph p = labelled(out, "busy");
    FOR_EACH_IN (row, summary, "tracks") {
        double busy = number_at(row, "busy_us");
        if (workers > 2 * MOST_ROWS && !strcmp(string_at(row, "kind"), place_names[WORKER])) {
            least = fmin(least, busy);
            most = fmax(most, busy);
        } else {
            PHRASE(&p, "%s: %s,", string_at(row, "name"), SHARE(busy, wall));
        }
    }
    if (workers > 2 * MOST_ROWS)
        PHRASE(&p, "workers: %s to %s,", SHARE(least, wall), SHARE(most, wall));
    PHRASE(&p, "the program's own code: %s", SHARE(number_at(summary, "program_us"), wall));
    fputc('\n', out);
    print_stalls(out, summary);

    double idle = 0;
    FOR_EACH_IN (row, summary, "waiting")
        idle += number_at(row, "idle_us");
    p = labelled(out, "waiting");
    PHRASE(&p, "%s of the workers' time", SHARE(idle, wall * workers));
    FOR_EACH_IN (row, summary, "waiting")
        if (number_at(row, "idle_us") >= idle / 100)
            PHRASE(&p, "· %s %s", string_at(row, "cause"), TIME_AT(row, "idle_us"));
    fputs("\n\n", out);
}

static void print_prediction(FILE *out, const json_t *summary)
{
    const json_t *row;
    labelled(out, "workers");
    FOR_EACH_IN (row, summary, "predicted")
        print_cell(out, COUNT(number_at(row, "workers")));
    fputc('\n', out);
    labelled(out, "predicted");
    FOR_EACH_IN (row, summary, "predicted")
        print_cell(out, TIME_AT(row, "wall_us"));
    fputc('\n', out);
    struct paragraph p = labelled(out, "assuming");
    add_words(&p, string_at(summary, "assumptions"));
    fputs("\n\n", out);
}

static void print_findings(FILE *out, const json_t *summary)
{
    const json_t *row;
    FOR_EACH_IN (row, summary, "findings") {
        struct paragraph p = {out, 3, fprintf(out, "%zu. ", i + 1)};
        PHRASE(&p, "%s, costing about %s (%s).", string_at(row, "kind"), TIME_AT(row, "cost_us"),
               SHARE(number_at(row, "cost_us"), number_at(summary, "wall_us")));
        add_words(&p, string_at(row, "what"));
        break_line(&p);
        add_words(&p, string_at(row, "advice"));
        fputc('\n', out);
    }
    if (!json_array_size(json_object_get(summary, "findings")))
        fputs("No findings.\n", out);
}

void write_text(FILE *out, const struct analysis *a)
{
    print_heading(out, a);
    print_path(out, a);
    print_names(out, a->summary);
    if (json_array_size(json_object_get(a->summary, "layers"))) {
        print_layers(out, a->summary, 2 * MOST_ROWS);
        fputc('\n', out);
    }
    print_bounds(out, a->summary);
    print_use(out, a->summary);
    print_prediction(out, a->summary);
    print_findings(out, a->summary);
}
