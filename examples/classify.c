/* Labels each picture in a folder with an ONNX image classifier. Each picture is an item of a
 * batch, so some are decoded while the model runs on others, and one that is damaged fails alone.
 * With --output, a rerun classifies only the pictures that are new or changed. */
#include "cli.h"
#include "picture.h"

#include <ctype.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] = "[OPTION]... MODEL.onnx FOLDER\n"
                            "Print each JPEG or PNG file's name, class and probability.\n"
                            "  --labels FILE   the classes' names, one on each line\n"
                            "  --output FILE   write there, and do only what is new next time\n"
                            "  --restart       do every picture again, even if there are none\n"
                            "  --device NAME   such as cpu or gpu:0\n";

static rill_program *model;
static int64_t side = 224; /* unless the model says */
static char **labels;
static size_t n_labels;

/* What classifiers that were trained on ImageNet expect: the middle of the picture, [1, 3, side,
 * side], with each colour standardised. */
static rill_tensor *prepare(rill_scope *s, rill_tensor *picture)
{
    static const float means[] = {123.675F, 116.28F, 103.53F},
                       spreads[] = {58.395F, 57.12F, 57.375F};
    int64_t height = rill_dim(picture, 1), width = rill_dim(picture, 2);
    int64_t shorter = height < width ? height : width, scaled = side * 8 / 7;
    rill_shape size = RILL_SHAPE(height * scaled / shorter, width * scaled / shorter);
    rill_tensor *x =
        rill_resize(s, rill_astype(s, picture, RILL_FLOAT32), size,
                    RILL_RESIZE(.filter = RILL_LINEAR, .antialias = 1, .exclude_outside = 1));
    for (int64_t axis = 1; axis <= 2; axis++) {
        int64_t margin = (rill_dim(x, axis) - side) / 2;
        x = rill_narrow(s, x, axis, margin, margin + side);
    }
    x = rill_subtract(s, x,
                      rill_from(s, RILL_FLOAT32, RILL_SHAPE(1, 3, 1, 1), means, sizeof means));
    return rill_divide(s, x,
                       rill_from(s, RILL_FLOAT32, RILL_SHAPE(3, 1, 1), spreads, sizeof spreads));
}

static rill_status classify(rill_batch_item *it)
{
    rill_tensor *x = picture_read(it->scope, it->name), *logits;
    if (rill_status_of(x))
        return rill_status_of(x);
    x = prepare(it->scope, x);
    rill_status status = rill_program_run(it->scope, model, &x, &logits);
    it->tensor = rill_softmax(it->scope, rill_reshape(it->scope, logits, RILL_SHAPE(-1)), 0);
    return status;
}

static rill_status print(rill_batch_item *it)
{
    int64_t best;
    double probability;
    if (rill_item_int64(rill_argmax(it->scope, it->tensor, 0, false), &best) ||
        rill_item(rill_select(it->scope, it->tensor, 0, best), &probability))
        return RILL_ERR_TASK;
    if (labels && rill_dim(it->tensor, 0) != (int64_t)n_labels)
        return rill_fail(RILL_ERR_INVALID, "there are %zu labels for %lld classes", n_labels,
                         (long long)rill_dim(it->tensor, 0));
    FILE *out = it->out ? it->out : stdout;
    if (labels)
        fprintf(out, "%s\t%s\t%.3f\n", it->name, labels[best], probability);
    else
        fprintf(out, "%s\t%lld\t%.3f\n", it->name, (long long)best, probability);
    return RILL_OK;
}

static void complain(rill_batch_item *it, const rill_batch_failure *failure)
{
    (void)it;
    warnx("%s", failure->message);
}

/* ---- Lists of names ---- */

static void append(char ***list, size_t *n, char *text)
{
    if (!text || !(*list = reallocarray(*list, *n + 1, sizeof **list)))
        errx(1, "out of memory");
    (*list)[(*n)++] = text;
}

static void read_labels(const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        err(1, "%s", path);
    for (char line[1024]; fscanf(file, " %1023[^\r\n]", line) == 1;) {
        const char *label = line + (strncmp(line, "\xef\xbb\xbf", 3) ? 0 : 3);
        size_t length = strlen(label);
        while (length > 0 && isblank((unsigned char)label[length - 1]))
            length--;
        append(&labels, &n_labels, strndup(label, length));
    }
    if (!n_labels)
        errx(1, "%s has no labels", path);
    fclose(file);
}

/* A picture's line depends only on its file, the model's files and the labels. */
static void make_incremental(rill_batch *batch, const char *model_path, const char *labels_path)
{
    static char **inputs, *state;
    rill_onnx_info *info = rill_onnx_inspect(model_path, NULL);
    if (!info)
        errx(1, "%s", rill_last_error());
    if (asprintf(&state, "%s.state", batch->output) < 0)
        errx(1, "out of memory");
    append(&inputs, &batch->n_inputs, strdup(model_path));
    for (size_t i = 0; i < info->n_files; i++)
        append(&inputs, &batch->n_inputs, strdup(info->files[i]));
    if (labels_path)
        append(&inputs, &batch->n_inputs, strdup(labels_path));
    rill_onnx_info_free(info);
    batch->inputs = inputs;
    batch->state = state;
    batch->incremental = 1;
}

int main(int argc, char **argv)
{
    static char **paths;
    const char *labels_path = NULL, *device = NULL, *output = NULL;
    bool restarts = false;
    const struct cli_option options[] = {{"labels", &labels_path},
                                         {"output", &output},
                                         {"restart", .flag = &restarts},
                                         {"device", &device},
                                         {0}};
    int first = cli_parse(argc, argv, usage, options);
    if (argc - first != 2)
        errx(2, "it needs a model and a folder; try --help");
    if (labels_path)
        read_labels(labels_path);
    size_t n;
    paths = cli_list_files(argv[first + 1], (const char *[]){".jpg", ".jpeg", ".png", NULL}, &n);
    if (!n && (!output || access(output, F_OK)))
        errx(1, "%s has no JPEG or PNG files", argv[first + 1]);

    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.device = device));
    if (!rt || !(model = rill_onnx_load(rt, argv[first], NULL)))
        errx(1, "%s", rill_last_error());
    if (rill_program_input_count(model) != 1 || rill_program_output_count(model) != 1)
        errx(1, "%s should have one input and one output", argv[first]);
    const rill_shape *shape = rill_program_input(model, 0)->shape;
    side = shape && shape->rank == 4 && shape->dims[3] > 0 ? shape->dims[3] : side;

    rill_batch batch = *RILL_BATCH(.compute = classify, .write = print, .failed = complain,
                                   .progress = cli_batch_progress, .names = paths, .count = n,
                                   .output = output, .restart = restarts);
    if (output)
        make_incremental(&batch, argv[first], labels_path);
    rill_group *group = rill_group_new(rt);
    rill_status status = rill_batch_run(group, &batch);
    if (status && output) /* it may be the file's, and not a picture's */
        warnx("%s", rill_last_error());
    rill_group_free(group);
    rill_program_free(model);
    cli_check(rill_runtime_free(rt));
    return status || fflush(stdout);
}
