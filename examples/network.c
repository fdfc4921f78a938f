#include "network.h"

#include "cli.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>

static const char usage[] =
    "[OPTION]... [TRAIN-IMAGES TRAIN-LABELS TEST-IMAGES TEST-LABELS]\n"
    "Train a small network to classify images, and print its accuracy on the test "
    "images.\n" IDX_HELP "  --device NAME  cpu, opencl:N or gpu:N; `rill devices` lists them\n"
    "  --epochs N     passes over the training images; 8\n"
    "  --batch N      images in a step; 128\n"
    "  --help         print this\n";

enum { HIDDEN = 256 };
#define FIRST_RATE 0.05 /* it falls evenly to 0 */
#define MOMENTUM 0.9

struct training training_open(int argc, char **argv)
{
    struct training t = {.epochs = 8, .batch = 128, .stream.seed = 1};
    const struct cli_option options[] = {{"device", .text = &t.device},
                                         {"epochs", .count = &t.epochs},
                                         {"batch", .count = &t.batch},
                                         {0}};
    int first = cli_parse(argc, argv, usage, options);
    idx_open_sets(argc - first, argv + first, &t.files[0], &t.files[1]);
    if (t.files[1].count == 0)
        errx(1, "%s has no images", t.files[1].path);
    t.batch = t.batch < t.files[0].count ? t.batch : t.files[0].count;
    return t;
}

static double value_of(rill_tensor *t)
{
    double value;
    cli_check(rill_item(t, &value));
    return value;
}

static struct set load(rill_scope *s, struct idx *file)
{
    size_t count = file->count;
    uint8_t *pixels = idx_read(file, count);
    idx_close(file);
    rill_shape shape = RILL_SHAPE(count, file->item_size);
    struct set set = {rill_from(s, RILL_UINT8, shape, pixels, count * file->item_size),
                      rill_from(s, RILL_UINT8, RILL_SHAPE(count), file->labels, count)};
    free(pixels);
    free(file->labels);
    return set;
}

static void start_at_random(struct training *t, rill_scope *s)
{
    int64_t classes = 1 + (int64_t)value_of(rill_max(s, t->train.labels, RILL_ALL_AXES, false));
    int64_t widths[LAYERS + 1] = {(int64_t)t->files[0].item_size, HIDDEN, classes};
    for (size_t i = 0; i < LAYERS; i++) {
        rill_tensor *noise =
            rill_random_normal(s, &t->stream, RILL_FLOAT32, RILL_SHAPE(widths[i], widths[i + 1]));
        t->state[2 * i] = rill_multiply(s, noise, rill_scalar(s, sqrt(1 / (double)widths[i])));
        t->state[2 * i + 1] = rill_zeros(s, RILL_FLOAT32, RILL_SHAPE(widths[i + 1]));
    }
    for (size_t i = 0; i < PARAMETERS; i++)
        t->state[VELOCITIES + i] = rill_zeros_like(s, t->state[i]);
}

static rill_tensor *logits_for(rill_scope *s, rill_tensor *const parameters[], rill_tensor *images)
{
    rill_tensor *x =
        rill_multiply(s, rill_astype(s, images, RILL_FLOAT32), rill_scalar(s, 1 / 128.0));
    x = rill_subtract(s, x, rill_scalar(s, 0.5));
    for (size_t i = 0; i < LAYERS; i++)
        x = rill_add(s, rill_matmul(s, i ? rill_relu(s, x) : x, parameters[2 * i]),
                     parameters[2 * i + 1]);
    return x;
}

rill_tensor *training_gradients(const struct training *t, rill_scope *s, rill_tensor *const in[],
                                rill_tensor *chosen, int64_t divisor, rill_tensor *gradients[])
{
    rill_tensor *watched[PARAMETERS];
    for (size_t i = 0; i < PARAMETERS; i++)
        watched[i] = rill_watch(s, in[i]);
    rill_tensor *logits = logits_for(s, watched, rill_take(s, t->train.images, chosen, 0));
    rill_tensor *losses = rill_cross_entropy(s, logits, rill_take(s, t->train.labels, chosen, 0));
    rill_tensor *loss =
        rill_divide(s, rill_sum(s, losses, RILL_ALL_AXES, false), rill_scalar(s, (double)divisor));
    rill_grad(s, loss, watched, PARAMETERS, gradients);
    return loss;
}

rill_status training_descend(rill_scope *s, rill_tensor *const in[], rill_tensor *loss,
                             rill_tensor *const gradients[], rill_tensor *out[])
{
    for (size_t i = 0, v = VELOCITIES; i < PARAMETERS; i++, v++) {
        out[v] = rill_add(s, rill_multiply(s, in[v], rill_scalar(s, MOMENTUM)), gradients[i]);
        out[i] = rill_subtract(s, in[i], rill_multiply(s, out[v], in[RATE]));
    }
    out[LOSSES] = rill_add(s, in[LOSSES], loss);
    return RILL_OK;
}

/* Returns the mean of the batches' losses. Nothing waits until then. */
static double run_epoch(struct training *t, rill_runtime *rt, rill_program *step, size_t epoch,
                        bool prints)
{
    int64_t count = rill_dim(t->train.labels, 0), size = (int64_t)t->batch;
    int64_t batches = (count + size - 1) / size;
    rill_tensor *order = rill_retain(rill_random_permutation(t->scope, &t->stream, count));
    t->state[LOSSES] = rill_zeros(t->scope, RILL_FLOAT32, RILL_SHAPE(1));
    for (int64_t i = 0; i < batches; i++) {
        double done = ((double)epoch + (double)i / (double)batches) / (double)t->epochs;
        rill_scope *s = rill_scope_new(rt);
        t->state[CHOSEN] = rill_slice(s, order, 0, i * size, (i + 1) * size, 1);
        t->state[RATE] = rill_scalar(s, FIRST_RATE * (1 - done));
        cli_check(rill_program_run(s, step, t->state, t->state));
        rill_scope_free(t->scope);
        t->scope = s;
        if (prints)
            cli_progress((size_t)i + 1, (size_t)batches);
    }
    rill_release(order);
    return value_of(t->state[LOSSES]) / (double)batches;
}

static double accuracy(const struct training *t, rill_scope *s)
{
    rill_tensor *guesses = rill_argmax(s, logits_for(s, t->state, t->test.images), 1, false);
    rill_tensor *are_right = rill_equal(s, guesses, t->test.labels);
    return value_of(rill_count_nonzero(s, are_right, RILL_ALL_AXES, false)) /
           (double)rill_dim(t->test.labels, 0);
}

void training_run(struct training *t, rill_runtime *rt, rill_program_fn *step, bool prints)
{
    rill_scope *sets = rill_scope_new(rt);
    t->scope = rill_scope_new(rt);
    rill_program *program = rill_program_new(rt, step, INPUTS, STATE, t);
    cli_check(sets && t->scope && program ? RILL_OK : RILL_ERR_MEMORY);
    /* A plan cannot hold MPI's messages. */
    cli_check(rill_program_set_options(
        program, RILL_PROGRAM_OPTIONS(.name = "step", .is_staged = t->mpi != NULL)));
    for (size_t i = 0; i < STATE; i++) /* so that they are updated in place */
        cli_check(rill_program_set_input(program, i, RILL_PORT(.flags = RILL_GIVEN_UP)));
    t->train = load(sets, &t->files[0]);
    t->test = load(sets, &t->files[1]);
    start_at_random(t, t->scope);
    for (size_t epoch = 0; epoch < t->epochs; epoch++) {
        double loss = run_epoch(t, rt, program, epoch, prints);
        if (prints)
            printf("epoch %zu of %zu: loss %.4f\n", epoch + 1, t->epochs, loss);
        fflush(stdout);
    }
    if (prints && (printf("test accuracy: %.4f\n", accuracy(t, t->scope)) < 0 || fflush(stdout)))
        err(1, "cannot write the result");
    rill_program_free(program);
    rill_scope_free(t->scope);
    rill_scope_free(sets);
}
