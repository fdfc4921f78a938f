#include "tools/files.h"

#include "profiler/escape.h"
#include "tools/model.h"

#include <rill/rill.h>

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_OPTIONS                                                                     \
    "  --format NAME     npy, npz, safetensors, pb or json; by default, from the file\n" \
    "  --dtype NAME      the dtype of JSON's numbers, such as float32\n"                 \
    "  --max-bytes N     the most for a tensor, such as 8G\n"                            \
    "  --max-header N    the most for the headers, or for a JSON file\n"                 \
    "  --max-members N   the most tensors in a file\n"                                   \
    "  --max-nesting N   the deepest nesting of JSON or of variants\n"

const char show_usage[] =
    "usage: rill show FILE [NAME] [OPTION]...\n"
    "List a file's tensors, show one of them, or describe an ONNX model.\n" READ_OPTIONS;
const char convert_usage[] =
    "usage: rill convert IN OUT [NAME] [OPTION]...\n"
    "Save the tensors of IN, or one of them, as .npy, .npz, .safetensors, .pb or .json.\n"
    "  --compress        deflate an npz\n"
    "  --map             map IN, which may then be larger than memory, but must not change\n"
    "  --typed-fields    give a TensorProto those, and no tensor_content\n" READ_OPTIONS;

enum { MISUSE = 2, GO_ON = -1 };

struct job {
    const char *words[3];
    size_t n_words;
    rill_file_options reading;
    rill_save_options writing;
    rill_file *file;
    rill_scope *s;
};

static int fail(void)
{
    fflush(stdout);
    fprintf(stderr, "rill: %s\n", rill_last_error());
    return 1;
}

/* ---- Arguments ---- */

/* 0 if it is none. */
static size_t amount_of(const char *text)
{
    static const char units[] = "KMGT";
    char *end;
    errno = 0;
    size_t amount = *text == '-' ? 0 : strtoull(text, &end, 10);
    const char *unit = amount && *end ? strchr(units, *end) : NULL;
    int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    return !amount || errno || end[unit != NULL] || amount > SIZE_MAX >> shift ? 0
                                                                               : amount << shift;
}

static size_t dtype_of(const char *text)
{
    for (size_t dtype = 1; dtype <= UINT8_MAX; dtype++)
        if (rill_dtype_name(dtype) && !strcmp(rill_dtype_name(dtype), text))
            return dtype;
    return 0;
}

static size_t format_of(const char *text)
{
    static const char *const names[] = {[RILL_FORMAT_NPY] = "npy",
                                        [RILL_FORMAT_NPZ] = "npz",
                                        [RILL_FORMAT_SAFETENSORS] = "safetensors",
                                        [RILL_FORMAT_TENSORPROTO] = "pb",
                                        [RILL_FORMAT_JSON] = "json"};
    size_t format = sizeof names / sizeof *names - 1;
    while (format && strcasecmp(names[format], text) != 0)
        format--;
    return format;
}

static int misuse(const char *problem, const char *argument, const char *usage)
{
    fprintf(stderr, "rill: %s%s\n%s", problem, argument, usage);
    return MISUSE;
}

/* There are `files` words, and then perhaps a name. */
static int parse(struct job *job, char **arguments, size_t files, const char *usage)
{
    size_t format = 0, dtype = 0, compress = 0;
    const struct option {
        const char *name;
        size_t *value, (*parse)(const char *text);
    } options[] = {
        {"--format", &format, format_of},
        {"--dtype", &dtype, dtype_of},
        {"--max-bytes", &job->reading.max_bytes, amount_of},
        {"--max-header", &job->reading.max_header, amount_of},
        {"--max-members", &job->reading.max_members, amount_of},
        {"--max-nesting", &job->reading.max_nesting, amount_of},
        {files > 1 ? "--compress" : NULL, &compress},
        {"--map", &job->reading.map},
        {"--typed-fields", &job->writing.typed_fields},
        {NULL},
    };
    for (bool only_words = false; *arguments; arguments++) {
        const struct option *option = options;
        while (option->name && strcmp(option->name, *arguments) != 0)
            option++;
        if (only_words || **arguments != '-') {
            if (job->n_words > files)
                return misuse("one argument too many: ", *arguments, usage);
            job->words[job->n_words++] = *arguments;
        } else if (!strcmp(*arguments, "--")) {
            only_words = true;
        } else if (!strcmp(*arguments, "--help") || !strcmp(*arguments, "-h")) {
            return fputs(usage, stdout) < 0;
        } else if (!option->name) {
            return misuse("unknown option ", *arguments, usage);
        } else if (!(*option->value = !option->parse ? 1
                                      : arguments[1] ? option->parse(*++arguments)
                                                     : 0)) {
            return misuse("a missing or wrong value for ", option->name, usage);
        }
    }
    job->reading.format = (rill_format)format;
    job->reading.dtype = (rill_dtype)dtype;
    job->writing.compress = (uint32_t)compress;
    return job->n_words < files ? misuse("a file's name is missing", "", usage) : GO_ON;
}

/* ---- Running ---- */

static const char changed[] = "rill: the file was changed while it was being read\n";

/* This is how a mapping's reader learns that the file has been cut short. */
static void on_bus_error(int number)
{
    (void)number;
    (void)!write(STDERR_FILENO, changed, sizeof changed - 1);
    _exit(1);
}

static bool is_changed(const char *path, const struct stat *before)
{
    struct stat now;
    return S_ISREG(before->st_mode) && !stat(path, &now) && now.st_ino == before->st_ino &&
           memcmp(&now.st_mtim, &before->st_mtim, sizeof now.st_mtim) != 0;
}

static int run(char **arguments, size_t files, const char *usage, int (*work)(const struct job *))
{
    struct job job = {.reading = {sizeof job.reading}, .writing = {sizeof job.writing}};
    int status = parse(&job, arguments, files, usage);
    if (status != GO_ON)
        return status;
    if (is_model(job.words[0]) && !job.reading.format)
        return job.n_words == 1
                   ? show_model(job.words[0])
                   : misuse("an ONNX model can only be shown whole: ", *job.words, usage);
    struct stat before = {0};
    if (files == 1) { /* showing needs only a few values of each tensor, and stores nothing */
        job.reading.map = 1;
        stat(job.words[0], &before);
    }
    signal(SIGBUS, on_bus_error);
    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.device = "cpu"));
    job.s = rt ? rill_scope_new(rt) : NULL;
    job.file = job.s ? rill_file_open(job.words[0], &job.reading) : NULL;
    const rill_tensor_info *first = rill_file_entry(job.file, 0);
    if (first && job.reading.dtype && (first->name || first->dtype != job.reading.dtype))
        status = misuse("--dtype is only for reading JSON, and casts nothing", "", usage);
    else
        status = job.file ? work(&job) : fail();
    if (!status && is_changed(job.words[0], &before))
        status = (fputs(changed, stderr), 1);
    rill_file_close(job.file);
    rill_scope_free(job.s);
    return rill_runtime_free(rt) && !status ? fail() : status;
}

/* ---- Showing ---- */

enum { EDGE = 3, FIRST_VALUES = 6, LONGEST_LINE = 200, MOST_SHOWN = 5000, WIDEST_COLUMN = 60 };

static void print_column(const char *text, size_t width)
{
    size_t used = print_escaped(stdout, text, "");
    printf("%*s", (int)(used < width ? width - used : 0) + 2, "");
}

static int print_first_values(rill_scope *s, rill_tensor *t)
{
    rill_tensor *flat = rill_reshape(s, t, RILL_SHAPE(-1));
    char *text = rill_describe(rill_slice(s, flat, 0, 0, FIRST_VALUES, 1),
                               RILL_DESCRIBE_OPTIONS(.one_line = 1));
    if (!text)
        return fail();
    size_t length = strlen(text) - 1; /* without its bracket */
    text[length < LONGEST_LINE ? length : LONGEST_LINE] = '\0';
    print_escaped(stdout, text, "");
    puts(length > LONGEST_LINE ? "...]" : rill_dim(flat, 0) > FIRST_VALUES ? ", ...]" : "]");
    free(text);
    return 0;
}

/* A description measures every element, so it is given only the edges and one for the middle. */
static int print_edges(rill_scope *s, rill_tensor *t)
{
    bool summarize = rill_shape_count(rill_shape_of(t)) > 1000;
    for (int64_t axis = 0; summarize && axis < (int64_t)rill_shape_of(t).rank; axis++) {
        if (rill_dim(t, axis) <= 2 * EDGE + 1)
            continue;
        rill_tensor *ends[] = {rill_narrow(s, t, axis, 0, EDGE + 1),
                               rill_slice(s, t, axis, -EDGE, RILL_OPEN, 1)};
        t = rill_concat(s, ends, 2, axis);
    }
    int64_t count = rill_shape_count(rill_shape_of(t));
    if (!count || count > MOST_SHOWN)
        return print_first_values(s, t);
    char *text = rill_describe(t, RILL_DESCRIBE_OPTIONS(.summarize = summarize));
    if (!text)
        return fail();
    print_escaped(stdout, text, "\n");
    putchar('\n');
    free(text);
    return 0;
}

static int print_range(rill_scope *s, rill_tensor *t)
{
    if (!rill_isdtype(rill_dtype_of(t), RILL_KIND_SIGNED | RILL_KIND_UNSIGNED | RILL_KIND_FLOAT) ||
        rill_shape_count(rill_shape_of(t)) < 2)
        return 0;
    char *least = rill_describe(rill_min(s, t, RILL_ALL_AXES, false), NULL);
    char *most = least ? rill_describe(rill_max(s, t, RILL_ALL_AXES, false), NULL) : NULL;
    double mean;
    bool failed =
        !most ||
        rill_item(rill_mean(s, rill_astype(s, t, RILL_FLOAT64), RILL_ALL_AXES, false), &mean);
    if (!failed)
        printf("min %s, max %s, mean %g\n", least, most, mean);
    free(least);
    free(most);
    return failed ? fail() : 0;
}

/* The name, the dtype and the shape. Widens `widths` to fit them, and prints them if asked. */
static void lay_out(const rill_tensor_info *entry, size_t widths[3], bool prints)
{
    char *shape = rill_shape_text(entry->shape, RILL_SHAPE_SPACED);
    const char *columns[] = {entry->name, entry->dtype ? rill_dtype_name(entry->dtype) : "?",
                             shape};
    for (size_t i = 0; i < 3; i++) {
        size_t width = columns[i] ? print_escaped(NULL, columns[i], "") : 0;
        widths[i] = width > widths[i] && width <= WIDEST_COLUMN ? width : widths[i];
        if (prints && columns[i])
            print_column(columns[i], widths[i]);
    }
    free(shape);
}

static int show_one(const struct job *job, const char *name)
{
    rill_tensor *t = rill_file_load(job->s, job->file, name);
    if (rill_status_of(t))
        return fail();
    lay_out(&(rill_tensor_info){name, rill_dtype_of(t), rill_shape_of(t)}, (size_t[3]){0}, true);
    putchar('\n');
    return print_edges(job->s, t) || print_range(job->s, t);
}

/* One that cannot be loaded does not hide the rest. */
static int show_all(const struct job *job)
{
    size_t widths[3] = {0};
    const rill_tensor_info *entry;
    int status = 0;
    for (size_t i = 0; (entry = rill_file_entry(job->file, i)); i++)
        lay_out(entry, widths, false);
    for (size_t i = 0; (entry = rill_file_entry(job->file, i)); i++) {
        lay_out(entry, widths, true);
        rill_tensor *t = rill_file_load(job->s, job->file, entry->name);
        if (rill_status_of(t))
            putchar('\n');
        status |= rill_status_of(t) ? fail() : print_first_values(job->s, t);
        rill_scope_clear(job->s);
    }
    if (!rill_file_count(job->file))
        puts("no tensors");
    return status;
}

static int show(const struct job *job)
{
    if (job->words[1])
        return show_one(job, job->words[1]);
    size_t count;
    const rill_metadata *metadata = rill_file_metadata(job->file, &count);
    for (size_t i = 0; i < count; i++) {
        fputs("metadata ", stdout);
        print_escaped(stdout, metadata[i].key, "");
        fputs(": ", stdout);
        print_escaped(stdout, metadata[i].value, "");
        putchar('\n');
    }
    return rill_file_count(job->file) == 1 ? show_one(job, rill_file_entry(job->file, 0)->name)
                                           : show_all(job);
}

int show_command(char **arguments)
{
    return run(arguments, 1, show_usage, show);
}

/* ---- Converting ---- */

static int save(const struct job *job, const rill_named_tensor tensors[], size_t n)
{
    const char *path = job->words[1], *extension = strrchr(path, '.');
    rill_save_options options = job->writing;
    size_t count;
    options.metadata = rill_file_metadata(job->file, &count);
    options.n_metadata = extension && !strcasecmp(extension, ".safetensors") ? count : 0;
    if (rill_save_all(path, tensors, n, &options))
        return fail();
    if (count > options.n_metadata)
        fputs("rill: note: only safetensors holds metadata, so that was left out\n", stderr);
    return 0;
}

static int convert(const struct job *job)
{
    const char *only = job->words[2];
    size_t n = only ? 1 : rill_file_count(job->file);
    rill_named_tensor *tensors = calloc(n + 1, sizeof *tensors);
    if (!tensors)
        return rill_fail(RILL_ERR_MEMORY, "out of memory"), fail();
    int status = 0;
    for (size_t i = 0; !status && i < n; i++) {
        const char *name = only ? only : rill_file_entry(job->file, i)->name;
        tensors[i] = (rill_named_tensor){name, rill_file_load(job->s, job->file, name)};
        status = rill_status_of(tensors[i].tensor) ? fail() : 0;
    }
    status = status ? status : save(job, tensors, n);
    free(tensors);
    return status;
}

int convert_command(char **arguments)
{
    return run(arguments, 2, convert_usage, convert);
}
