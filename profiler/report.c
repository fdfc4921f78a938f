#include "profiler/report.h"

#include "profiler/findings/findings.h"
#include "profiler/views.h"

#include <getopt.h>
#include <rill/files.h>
#include <string.h>
#include <sys/stat.h>

enum { JSON, LAYERS, COMPARE, DOT, HTML, N_OPTIONS };

static void write_json(FILE *out, const struct analysis *a, json_t *other)
{
    const size_t flags = JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15);
    fputs("{", out);
    if (other) {
        fputs("\"other\": ", out);
        json_dumpf(other, out, flags);
        fputs(",\n", out);
    }
    json_dumpf(a->summary, out, flags | JSON_EMBED);
    fputs(",\n\"critical_path\": [", out);
    const char *before = "\n";
    json_t *entry;
    for (size_t position = 0; (entry = analysis_next_on_path(a, &position)); before = ",\n") {
        fputs(before, out);
        json_dumpf(entry, out, flags);
        json_decref(entry);
    }
    fputs("]}\n", out);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat x, y;
    return a && b && !stat(a, &x) && !stat(b, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

struct view {
    void (*write)(FILE *, const struct analysis *);
    const struct analysis *analysis;
};

static rill_status write_view(FILE *out, void *context)
{
    const struct view *view = context;
    view->write(out, view->analysis);
    return RILL_OK;
}

static bool save(const char *path, void (*write)(FILE *, const struct analysis *),
                 const struct analysis *a)
{
    if (!path || !rill_replace_file(path, write_view, &(struct view){write, a}))
        return true;
    fprintf(stderr, "rill: %s\n", rill_last_error());
    return false;
}

static bool study(struct analysis *a, char *const paths[], size_t n)
{
    if (!analyse(a, paths, n))
        return false;
    json_object_set_new(a->summary, "findings", must(find_findings(a)));
    return true;
}

struct files {
    char **paths;
    size_t count;
};

static bool report(struct files traces, struct files others, const char *const given[])
{
    struct analysis a;
    json_t *other = NULL;
    if (given[COMPARE]) {
        other = study(&a, others.paths, others.count) ? json_incref(a.summary) : NULL;
        analysis_free(&a);
        if (!other)
            return false;
    }
    bool is_made = study(&a, traces.paths, traces.count) && save(given[DOT], write_dot, &a) &&
                   save(given[HTML], write_html, &a);
    if (is_made && given[JSON])
        write_json(stdout, &a, other);
    else if (is_made && given[LAYERS])
        write_layers(stdout, &a);
    else if (is_made && other)
        write_comparison(stdout, others.paths[0], other, &a);
    else if (is_made)
        write_text(stdout, &a);
    json_decref(other);
    analysis_free(&a);
    return is_made;
}

static bool is_written_to(struct files files, const char *const given[])
{
    for (size_t i = 0; i < files.count; i++)
        if (is_same_file(given[DOT], files.paths[i]) || is_same_file(given[HTML], files.paths[i]))
            return true;
    return false;
}

static int refuse(const char *complaint)
{
    fprintf(stderr, "rill: %s; try rill --help\n", complaint);
    return 2;
}

int report_command(char **arguments)
{
    static const struct option options[] = {{"json", no_argument, NULL, JSON},
                                            {"layers", no_argument, NULL, LAYERS},
                                            {"compare", required_argument, NULL, COMPARE},
                                            {"dot", required_argument, NULL, DOT},
                                            {"html", required_argument, NULL, HTML},
                                            {0}};
    char **argv = arguments - 1;
    int argc = 1;
    while (argv[argc])
        argc++;
    const char *given[N_OPTIONS] = {0};
    struct files others = {0};
    argv[0] = "rill";
    int option;
    while ((option = getopt_long(argc, argv, "", options, NULL)) != -1 && option < N_OPTIONS) {
        given[option] = optarg ? optarg : "";
        if (option == COMPARE)
            APPEND(others.paths, others.count) = optarg;
    }
    struct files traces = {argv + optind, (size_t)(argc - optind)};
    int status = option != -1    ? 2
                 : !traces.count ? refuse("report needs a trace")
                 : is_written_to(traces, given) || is_written_to(others, given)
                     ? refuse("that would overwrite a trace")
                     : !report(traces, others, given);
    free(others.paths);
    return status;
}
