/* Running the cases of `rill check`, and its table. */
#include "tools/check.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

static const struct column {
    const char *name;
    rill_dtype dtype;
} columns[] = {
    {"b", RILL_BOOL},      {"i8", RILL_INT8},       {"i16", RILL_INT16},
    {"i32", RILL_INT32},   {"i64", RILL_INT64},     {"u8", RILL_UINT8},
    {"u16", RILL_UINT16},  {"u32", RILL_UINT32},    {"u64", RILL_UINT64},
    {"f16", RILL_FLOAT16}, {"bf16", RILL_BFLOAT16}, {"f32", RILL_FLOAT32},
    {"f64", RILL_FLOAT64}, {"c64", RILL_COMPLEX64}, {"c128", RILL_COMPLEX128},
};

enum verdict {
    AGREES,
    FALLS_BACK,
    DIFFERS,
    FAILS,
    UNTRIED,
    VERDICTS
}; /* the first four go from best to worst */
static const char *const verdict_names[] = {"ok", "cpu", "DIFF", "FAIL", ""};

struct request {
    const char *device, *only;
    bool small, all;
};

struct checker {
    struct request request;
    rill_device *cpu, *device;
    rill_scope *host, *there;
    FILE *notes; /* what went wrong, for below the table */
    size_t counts[VERDICTS];
};

static rill_tensor *make(const struct checker *k, const struct check_case *c, rill_dtype dtype,
                         size_t part, bool on_device)
{
    struct trial trial = {on_device ? k->there : k->host,
                          k->host,
                          on_device ? k->device : k->cpu,
                          dtype,
                          part,
                          k->request.small,
                          {part + 1}};
    return c->make(&trial);
}

/* The runtime is strict, so a kernel that the device declines is an error of its own. */
static enum verdict judge(const struct checker *k, const struct check_case *c, rill_dtype dtype,
                          size_t part, rill_tensor *expected)
{
    struct difference worst = {0};
    rill_status status = rill_eval(expected);
    if (!status)
        status = values_compare(k->host, make(k, c, dtype, part, true), expected, c, &worst);
    if (status == RILL_ERR_UNSUPPORTED && strstr(rill_last_error(), "RILL_STRICT"))
        return FALLS_BACK;
    if (!status && worst.error <= c->tolerance)
        return AGREES;
    fprintf(k->notes, "%s, %s, part %zu: %s", c->name, rill_dtype_name(dtype), part,
            status ? rill_last_error() : worst.where);
    if (!status && isfinite(worst.error))
        fprintf(k->notes, " (off by %.3g eps; %g allowed)", worst.error, c->tolerance);
    fputc('\n', k->notes);
    return status ? FAILS : DIFFERS;
}

static enum verdict check_cell(const struct checker *k, const struct check_case *c,
                               rill_dtype dtype)
{
    enum verdict worst = AGREES;
    rill_tensor *expected;
    size_t part = 0;
    for (; worst < FAILS && (expected = make(k, c, dtype, part, false)); part++) {
        enum verdict verdict = judge(k, c, dtype, part, expected);
        worst = verdict > worst ? verdict : worst;
        rill_scope_clear(k->there);
        rill_scope_clear(k->host);
    }
    return part ? worst : UNTRIED;
}

static bool has_word(const char *words, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = words; (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

static void check_row(struct checker *k, const struct check_case *c)
{
    printf("%-11s", c->name);
    for (const struct column *column = columns; column < columns + COUNT_OF(columns); column++) {
        const char *text = rill_isdtype(column->dtype, c->kinds) ? "." : "";
        if (*text && (k->request.all || has_word(c->usual, column->name))) {
            enum verdict verdict = check_cell(k, c, column->dtype);
            k->counts[verdict]++;
            text = verdict_names[verdict];
        }
        printf(" %4s", text);
        fflush(stdout); /* if a driver crashes, this shows where */
    }
    putchar('\n');
}

/* What a bug report needs, beside the device. Other settings may hold private paths. */
static void print_circumstances(void)
{
    static const char *const settings[] = {"RILL_OPENCL_LAYOUT", "RILL_SEPARATE_BUFFERS",
                                           "RILL_DEVICE_MEMORY", "RUSTICL_ENABLE"};
    struct utsname system = {0};
    uname(&system);
    printf("rill %s on %s %s %s", rill_version(), system.sysname, system.release, system.machine);
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (getenv(settings[i]))
            printf(", %s=%s", settings[i], getenv(settings[i]));
    putchar('\n');
}

static void check_table(struct checker *k)
{
    print_circumstances();
    printf("%s: %s\nagainst cpu: %s\n\n%-11s", rill_device_name(k->device),
           rill_device_description(k->device), rill_device_description(k->cpu), "");
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        printf(" %4s", columns[i].name);
    putchar('\n');
    for (const struct check_case *c = check_cases; c < check_cases + n_check_cases; c++)
        if (!k->request.only || !strcmp(k->request.only, c->name))
            check_row(k, c);
    printf("\n%zu ok, %zu fall back to the CPU (cpu), %zu differ (DIFF), %zu fail (FAIL)%s\n",
           k->counts[AGREES], k->counts[FALLS_BACK], k->counts[DIFFERS], k->counts[FAILS],
           k->request.all ? "" : "; --all tries the rest (.)");
}

static int fail(const char *message)
{
    fprintf(stderr, "rill: %s\n", message);
    return 1;
}

static int check_device(rill_runtime *rt, struct request request)
{
    struct checker k = {request, rill_device_find(rt, "cpu"), rill_device_find(rt, request.device)};
    if (!k.device)
        return fail(rill_last_error());
    char *notes = NULL;
    size_t size;
    if (!(k.notes = open_memstream(&notes, &size)))
        return fail("there is no memory");
    k.host = rill_scope_new(rt);
    k.there = rill_scope_new(rt);
    int status = !k.host || rill_scope_set_device(k.there, k.device) ? fail(rill_last_error()) : 0;
    if (!status)
        check_table(&k);
    if (!fclose(k.notes) && notes)
        fputs(notes, stdout);
    free(notes);
    rill_scope_free(k.there);
    rill_scope_free(k.host);
    return status || k.counts[DIFFERS] || k.counts[FAILS];
}

static int check_every_device(rill_runtime *rt, struct request request)
{
    size_t count = 0;
    int status = rill_device_count(rt, "opencl", &count) ? fail(rill_last_error()) : 0;
    for (size_t i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "opencl:%zu", i);
        request.device = name;
        fputs(i ? "\n" : "", stdout);
        status |= check_device(rt, request);
    }
    return status;
}

const char check_usage[] =
    "usage: rill check [DEVICE] [OPTION]...\n"
    "Compare the device's kernels, or each OpenCL device's, with the CPU's.\n"
    "  --all       try every dtype in every row, which compiles far more\n"
    "  --small     use sizes that suit a simulator\n"
    "  --only ROW  try one row of the table\n";

static bool names_a_row(const char *name)
{
    for (size_t i = 0; name && i < n_check_cases; i++)
        if (!strcmp(name, check_cases[i].name))
            return true;
    return false;
}

static bool parse(char **arguments, struct request *request)
{
    for (; *arguments; arguments++) {
        if (!strcmp(*arguments, "--small"))
            request->small = true;
        else if (!strcmp(*arguments, "--all"))
            request->all = true;
        else if (!strcmp(*arguments, "--only") && names_a_row(arguments[1]))
            request->only = *++arguments;
        else if (**arguments != '-' && !request->device)
            request->device = *arguments;
        else
            return false;
    }
    return true;
}

int check_command(char **arguments)
{
    struct request request = {0};
    if (!parse(arguments, &request)) {
        fputs(check_usage, stderr);
        return 2;
    }
    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.device = "cpu", .strict = 1));
    if (!rt)
        return fail(rill_last_error());
    int status = request.device ? check_device(rt, request) : check_every_device(rt, request);
    return rill_runtime_free(rt) ? fail(rill_last_error()) : status;
}
