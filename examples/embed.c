/* Turn each line of a text file into a sentence embedding. An item of the batch is a chunk of
 * lines.
 */
#include "bert.h"
#include "cli.h"
#include "folder.h"
#include "lines.h"
#include "wordpiece.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] =
    "--model DIR [OPTION]... IN.txt OUT.npy\n"
    "Write a float32 row of unit length for each line of IN.txt.\n"
    "  --model DIR    a BERT model's folder, as Hugging Face publishes it\n"
    "  --device NAME  cpu, opencl:N or gpu:N, or several with commas; `rill devices` lists them\n"
    "  --resume       go on from where a run was stopped\n"
    "  --help         print this\n";

enum { MOST_DEVICES = 16 };
/* Lines are computed in groups with this many tokens, padding included: enough for fast products,
 * and few enough to stay in the cache. */
enum { GROUP_LEAST = 256, GROUP_MOST = 1024 };

struct job {
    const char *path;
    struct lines lines;
    struct vocabulary *vocabulary;
    struct bert bert;
    rill_program *encoder; /* it has a plan for each device and shape of group */
    size_t most_tokens;
};

/* An item's memory. */
struct work {
    char *text;
    float *rows;
};

struct line {
    size_t number, length; /* in its chunk; in tokens, and 0 if it is not UTF-8 */
    const int32_t *ids;
};

/* ---- The stages ---- */

static rill_status read_chunk(rill_batch_item *item)
{
    const struct job *job = item->context;
    if (!job->lines.n_chunks) /* a count of 0 is an unknown one */
        return RILL_END;
    const struct chunk *chunk = &job->lines.chunks[item->index];
    struct work *work = item->data;
    size_t row_bytes = chunk->lines * (size_t)job->bert.width * sizeof(float);
    item->bytes = chunk->size + row_bytes;
    if (!(work->text = malloc(chunk->size)) || !(work->rows = malloc(row_bytes)))
        return rill_fail(RILL_ERR_MEMORY, "out of memory for %zu bytes of text", chunk->size);
    if (fseeko(job->lines.file, (off_t)chunk->offset, SEEK_SET) ||
        !fread(work->text, chunk->size, 1, job->lines.file))
        return rill_fail(RILL_ERR_IO, "%s has changed, or cannot be read", job->path);
    return RILL_OK;
}

static void release_chunk(rill_batch_item *item)
{
    struct work *work = item->data;
    free(work->text);
    free(work->rows);
}

static int longest_first(const void *a, const void *b)
{
    const struct line *x = a, *y = b;
    return x->length != y->length ? (x->length < y->length) - (x->length > y->length)
                                  : (x->number > y->number) - (x->number < y->number);
}

/* A line has at most a token for each of its bytes, and its two markers. */
static void tokenise(const struct job *job, const struct chunk *chunk, const char *text,
                     struct line lines[], int32_t *ids)
{
    const char *last = text + chunk->size;
    for (size_t i = 0; i < chunk->lines; i++) {
        const char *end = memchr(text, job->lines.delimiter, (size_t)(last - text));
        size_t size = (size_t)((end ? end : last) - text);
        size_t most = MIN(job->most_tokens, size + 2);
        lines[i] = (struct line){
            i, is_utf8(text, size) ? wordpiece(job->vocabulary, text, size, ids, most) : 0, ids};
        ids += lines[i].length;
        text = end ? end + 1 : last;
    }
    qsort(lines, chunk->lines, sizeof *lines, longest_first);
}

/* How many of these lines to pad to the first one's length. */
static size_t group_size(const struct line lines[], size_t left)
{
    size_t n = 1, longest = lines->length;
    while (n < left && lines[n].length && (n + 1) * longest <= GROUP_MOST &&
           (n * longest < GROUP_LEAST || 16 * lines[n].length >= 15 * longest))
        n++;
    return n;
}

/* Lines are padded with -1 to the length of the first, which is the longest. */
static rill_status fill_ids(void *values, size_t bytes, void *group)
{
    const struct line *line = group;
    size_t row = line->length * sizeof(int32_t);
    memset(values, -1, bytes);
    for (size_t at = 0; at < bytes; at += row, line++)
        memcpy((char *)values + at, line->ids, line->length * sizeof(int32_t));
    return RILL_OK;
}

static rill_status embed_group(rill_batch_item *item, const struct line lines[], size_t n,
                               float *rows)
{
    const struct job *job = item->context;
    size_t width = (size_t)job->bert.width;
    rill_scope *s = item->scope;
    rill_tensor *ids =
        rill_from_callback(s, RILL_INT32, RILL_SHAPE(n, lines->length), fill_ids, (void *)lines);
    rill_tensor *t, *in[] = {ids, rill_greater_equal(s, ids, rill_scalar(s, 0))};
    rill_status status = rill_program_run(s, job->encoder, in, &t);
    t = rill_to(s, t, rill_device_find(rill_device_runtime(rill_scope_device(s)), "cpu"));
    for (size_t i = 0; !status && i < n; i++)
        status = rill_read(rill_select(s, t, 0, (int64_t)i), rows + lines[i].number * width,
                           width * sizeof *rows);
    rill_scope_clear(s);
    return status;
}

static rill_status embed_chunk(rill_batch_item *item)
{
    const struct job *job = item->context;
    const struct chunk *chunk = &job->lines.chunks[item->index];
    const struct work *work = item->data;
    size_t n_ids = MIN(chunk->size + 2 * chunk->lines, job->most_tokens * chunk->lines);
    struct line *lines = malloc(chunk->lines * sizeof *lines + n_ids * sizeof(int32_t));
    if (!lines)
        return rill_fail(RILL_ERR_MEMORY, "out of memory for %zu lines", chunk->lines);
    tokenise(job, chunk, work->text, lines, (int32_t *)(lines + chunk->lines));
    for (size_t i = 0; i < chunk->lines * (size_t)job->bert.width; i++)
        work->rows[i] = NAN;
    rill_status status = RILL_OK;
    for (size_t at = 0, n; !status && at < chunk->lines && lines[at].length; at += n) {
        n = group_size(lines + at, chunk->lines - at);
        status = rill_call_is_cancelled(item->call) ? RILL_ERR_CANCELLED
                                                    : embed_group(item, lines + at, n, work->rows);
    }
    free(lines);
    return status;
}

static rill_status write_chunk(rill_batch_item *item)
{
    const struct job *job = item->context;
    fwrite(((struct work *)item->data)->rows, (size_t)job->bert.width * sizeof(float),
           job->lines.chunks[item->index].lines, item->out);
    return RILL_OK;
}

/* ---- Setting up ---- */

static char *joined(const char *first, const char *second)
{
    char *text;
    if (asprintf(&text, "%s%s", first, second) < 0)
        err(1, "%s", first);
    return text;
}

/* The same devices give the same bits, so they are the settings that a resume must share. */
static size_t find_devices(rill_runtime *rt, const char *names, rill_device *devices[],
                           FILE *settings)
{
    size_t n = 0;
    char *list = joined(names, ""), *rest = list;
    for (const char *name; (name = strsep(&rest, ",")); n++) {
        if (n == MOST_DEVICES || !(devices[n] = rill_device_find(rt, name)))
            errx(1, "%s", n == MOST_DEVICES ? "that is too many devices" : rill_last_error());
        fprintf(settings, "%s %s\n", rill_device_name(devices[n]),
                rill_device_description(devices[n]));
    }
    free(list);
    return n;
}

/* Until the rows are all there they are kept in OUT.part, and what is done in OUT.state. */
struct target {
    char *path, *part, *state; /* the last two are NULL for a pipe or a device */
};

static struct target target_of(const char *path, const char *input)
{
    struct stat ours, theirs;
    bool exists = !stat(path, &ours);
    if (exists && !stat(input, &theirs) && ours.st_dev == theirs.st_dev &&
        ours.st_ino == theirs.st_ino && S_ISREG(ours.st_mode))
        errx(2, "%s is both the input and the output", path);
    char *real = exists && S_ISREG(ours.st_mode) ? realpath(path, NULL) : NULL;
    if (exists && !real)
        return (struct target){joined(path, "")};
    if (exists && access(real, W_OK))
        err(1, "cannot write %s", path);
    real = real ? real : joined(path, "");
    return (struct target){real, joined(real, ".part"), joined(real, ".state")};
}

/* OUT may be for few eyes, so its rows are the user's alone until they take its place. */
static void make_private(const char *path)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        err(1, "cannot write %s", path);
    fchmod(descriptor, S_IRUSR | S_IWUSR);
    close(descriptor);
}

/* A rename would lose OUT's permissions. */
static void commit(struct target target)
{
    FILE *rows = fopen(target.part, "r");
    if (!rows)
        err(1, "%s", target.part);
    cli_check(rill_replace_file(target.path, cli_copy, rows));
    fclose(rows);
    if (unlink(target.state) || unlink(target.part))
        err(1, "cannot remove %s and its state", target.part);
}

static int run(rill_runtime *rt, rill_batch *batch, struct target target)
{
    if (target.part)
        make_private(target.part);
    batch->output = target.part ? target.part : target.path;
    batch->state = target.state;
    rill_group *group = rill_group_new(rt);
    cli_cancel_on_signal(group);
    rill_status status = rill_batch_run(group, batch);
    int signal = cli_cancel_on_signal(NULL);
    if (status == RILL_ERR_CANCELLED)
        warnx("stopped%s", target.state ? "; add --resume to go on" : "");
    else if (status)
        warnx("%s", rill_last_error());
    else if (target.part)
        commit(target);
    rill_group_free(group);
    free(target.path), free(target.part), free(target.state);
    return status == RILL_ERR_CANCELLED ? 128 + signal : status != RILL_OK;
}

/* Newer folders have the vocabulary only in tokenizer.json. */
static char *vocabulary_path(const char *model)
{
    char *plain = joined(model, "/vocab.txt"), *json = joined(model, "/tokenizer.json");
    bool is_plain = !access(plain, F_OK) || access(json, F_OK);
    free(is_plain ? json : plain);
    return is_plain ? plain : json;
}

/* What differs from an uncased, mean-pooled model is among the settings that a resume must share.
 */
static void load_model(struct job *job, rill_scope *s, const char *model, char *const paths[3],
                       FILE *settings)
{
    struct folder folder = folder_read(model);
    struct normaliser normaliser = folder.normaliser;
    bert_read(&job->bert, s, paths[0], paths[1]);
    job->vocabulary = vocabulary_read(paths[2], (size_t)job->bert.vocabulary, normaliser);
    size_t positions = (size_t)job->bert.positions;
    job->most_tokens = folder.most_tokens ? MIN(folder.most_tokens, positions) : positions;
    job->bert.pooling = folder.pooling;
    if (job->most_tokens != MIN(positions, USUAL_TOKENS) || folder.pooling != POOL_MEAN ||
        !normaliser.lowers || !normaliser.strips_accents || !normaliser.splits_ideographs)
        fprintf(settings, "tokens %zu, pooling %d, normaliser %d%d%d\n", job->most_tokens,
                (int)folder.pooling, normaliser.lowers, normaliser.strips_accents,
                normaliser.splits_ideographs);
}

int main(int argc, char **argv)
{
    const char *model = NULL, *device = NULL;
    bool resume = false;
    const struct cli_option options[] = {
        {"model", .text = &model}, {"device", .text = &device}, {"resume", .flag = &resume}, {0}};
    int first = cli_parse(argc, argv, usage, options);
    if (!model || argc - first != 2)
        errx(2, "it needs --model DIR, IN.txt and OUT.npy; try --help");
    struct job job = {argv[first]};
    struct target target = target_of(argv[first + 1], job.path);

    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.device = device ? "cpu" : NULL));
    rill_scope *s = rt ? rill_scope_new(rt) : NULL;
    char settings[4096] = "", header[NPY_HEADER_SIZE], text_path[32];
    FILE *text = fmemopen(settings, sizeof settings - 1, "w");
    if (!s || !text || !(job.encoder = rill_program_new(rt, bert_embed, 2, 1, &job.bert)))
        errx(1, "%s", text ? rill_last_error() : strerror(errno));
    rill_device *devices[MOST_DEVICES];
    size_t n_devices =
        find_devices(rt, device ? device : rill_device_name(rill_scope_device(s)), devices, text);

    char *inputs[] = {joined(model, "/config.json"), joined(model, "/model.safetensors"),
                      vocabulary_path(model), text_path};
    rill_scope_set_device(s, rill_device_find(rt, "cpu"));
    load_model(&job, s, model, inputs, text);
    fclose(text);
    lines_open(&job.lines, job.path);
    snprintf(text_path, sizeof text_path, "/dev/fd/%d", fileno(job.lines.file));
    cli_npy_header(header, RILL_SHAPE((int64_t)job.lines.count, job.bert.width));

    rill_batch batch =
        *RILL_BATCH(.read = read_chunk, .compute = embed_chunk, .write = write_chunk,
                    .release = release_chunk, .progress = cli_batch_progress, .context = &job,
                    .count = job.lines.n_chunks, .item_size = sizeof(struct work),
                    .max_failures = 1, .devices = devices, .n_devices = n_devices,
                    .shared = job.bert.weights, .n_shared = job.bert.n_weights, .header = header,
                    .header_size = sizeof header, .restart = !resume, .settings = settings,
                    .inputs = inputs, .n_inputs = 4);
    int status = run(rt, &batch, target);
    if (!status && job.lines.n_invalid)
        warnx("%zu of %zu rows are NaN", job.lines.n_invalid, job.lines.count), status = 1;

    lines_close(&job.lines);
    vocabulary_free(job.vocabulary);
    free(job.bert.weights), free(inputs[0]), free(inputs[1]), free(inputs[2]);
    rill_program_free(job.encoder);
    rill_scope_free(s);
    if (rill_runtime_free(rt) && !status)
        errx(1, "%s", rill_last_error());
    return status;
}
