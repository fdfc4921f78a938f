/* The report on a terminal, and the comparison of two. */
#include "profiler/escape.h"
#include "profiler/units.h"
#include "profiler/views.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { WIDTH = 100, LABEL = 10, NAME = 32, CELL = 11, MOST_ROWS = 6 };

#define TIME_AT(object, key) TIME(1000 * number_at(object, key))
#define FOR_EACH_IN(item, object, key) \
    for (size_t i = 0; ((item) = json_array_get(json_object_get(object, key), i)); i++)

/* ---- Laying out ---- */

static int width_of(const char *text)
{
    return (int)print_escaped(NULL, text, "");
}

/* With an ellipsis if it is wider than NAME. To be freed. */
static char *shortened(const char *text)
{
    char *copy = NEW(char, strlen(text) + sizeof "…");
    size_t n = (size_t)(stpcpy(copy, text) - copy);
    for (n = MIN(n, 4 * NAME); n > 0 && width_of(copy) > NAME - 1; n--)
        if ((text[n] & 0xc0) != 0x80)
            memcpy(copy + n, "…", sizeof "…");
    return copy;
}

/* `cells` ends with NULL. */
static void print_row(FILE *out, const char *name, const char *const cells[])
{
    char *shown = shortened(name);
    fprintf(out, "%*s", NAME - (int)print_escaped(out, shown, ""), "");
    for (; *cells; cells++)
        fprintf(out, "%*s%s", MAX(CELL - width_of(*cells), 1), "", *cells);
    fputc('\n', out);
    free(shown);
}
#define ROW(out, name, ...) print_row(out, name, (const char *const[]){__VA_ARGS__, NULL})

struct paragraph {
    FILE *out;
    int indent, column;
};

static struct paragraph labelled(FILE *out, const char *label)
{
    return (struct paragraph){out, LABEL, fprintf(out, "%-*s", LABEL, label)};
}

static void add_word(struct paragraph *p, const char *word)
{
    if (p->column > p->indent && p->column + 1 + width_of(word) > WIDTH)
        p->column = fprintf(p->out, "\n%*s", p->indent, "") - 1;
    else if (p->column > p->indent)
        p->column += fprintf(p->out, " ");
    p->column += (int)print_escaped(p->out, word, "");
}

/* It stays on one line. */
#define PHRASE(p, ...) add_phrase(p, json_sprintf(__VA_ARGS__))
static void add_phrase(struct paragraph *p, json_t *phrase)
{
    add_word(p, json_string_value(must(phrase)));
    json_decref(phrase);
}

/* A number stays with its unit. */
static void add_words(struct paragraph *p, const char *text)
{
    for (const char *end = text; *text; text = end + !!*end) {
        do
            end = strchrnul(end + 1, ' ');
        while (*end && isdigit((unsigned char)end[-1]));
        PHRASE(p, "%.*s", (int)(end - text), text);
    }
}

static const char *share_text(char text[], double part, double whole)
{
    snprintf(text, QUANTITY_SIZE, "%.0f%%", whole > 0 ? 100 * part / whole : 0);
    return text;
}
#define SHARE(part, whole) share_text((char[QUANTITY_SIZE]){0}, part, whole)

/* ---- One run ---- */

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
        fprintf(out, "%*.0f", CELL, number_at(row, "workers"));
    fputc('\n', out);
    labelled(out, "predicted");
    FOR_EACH_IN (row, summary, "predicted")
        fprintf(out, "%*s%s", MAX(CELL - width_of(TIME_AT(row, "wall_us")), 1), "",
                TIME_AT(row, "wall_us"));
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
        p.column = WIDTH;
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
    print_use(out, a->summary);
    print_prediction(out, a->summary);
    print_findings(out, a->summary);
}

/* ---- Two runs ---- */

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
