/* Train a network with one hidden layer to classify images, by gradient descent with momentum. */
#include "cli.h"
#include "idx.h"

#include <rill/rill.h>

#include <err.h>
#include <math.h>
#include <stdlib.h>

static const char usage[] =
    "usage: train [OPTION]... [TRAIN-IMAGES TRAIN-LABELS TEST-IMAGES TEST-LABELS]\n"
    "Train a small network to classify images, and print its accuracy on the test "
    "images.\n" IDX_HELP "  --device NAME  cpu, opencl:N or gpu:N; `rill devices` lists them\n"
    "  --epochs N     passes over the training images; 8\n"
    "  --help         print this\n";

enum { HIDDEN = 256, BATCH = 128, LAYERS = 2, PARAMETERS = 2 * LAYERS };
#define RATE 0.05 /* at the start; it falls evenly to 0 */
#define MOMENTUM 0.9

/* All of these are retained. */
struct set {
    rill_tensor *images, *labels;
};

struct network {
    rill_tensor *parameters[PARAMETERS]; /* each layer's weights, and then its bias */
    rill_tensor *velocities[PARAMETERS];
};

static void replace(rill_tensor **kept, rill_tensor *next)
{
    rill_retain(next);
    rill_release(*kept);
    *kept = next;
}

static double value_of(rill_tensor *t)
{
    double value;
    if (rill_item(t, &value))
        errx(1, "%s", rill_last_error());
    return value;
}

static struct set load(rill_scope *s, struct idx *file)
{
    size_t count = file->count;
    uint8_t *pixels = idx_read(file, count);
    idx_close(file);
    struct set set = {
        rill_retain(rill_from(s, RILL_UINT8, RILL_SHAPE(count, file->item_size), pixels,
                              count * file->item_size)),
        rill_retain(rill_from(s, RILL_UINT8, RILL_SHAPE(count), file->labels, count)),
    };
    free(pixels);
    free(file->labels);
    return set;
}

static struct network network_new(rill_scope *s, rill_random *stream,
                                  const int64_t widths[LAYERS + 1])
{
    struct network net = {0};
    for (size_t i = 0; i < LAYERS; i++) {
        rill_tensor *noise =
            rill_random_normal(s, stream, RILL_FLOAT32, RILL_SHAPE(widths[i], widths[i + 1]));
        replace(&net.parameters[2 * i],
                rill_multiply(s, noise, rill_scalar(s, sqrt(1 / (double)widths[i]))));
        replace(&net.parameters[2 * i + 1], rill_zeros(s, RILL_FLOAT32, RILL_SHAPE(widths[i + 1])));
    }
    for (size_t i = 0; i < PARAMETERS; i++)
        replace(&net.velocities[i], rill_zeros_like(s, net.parameters[i]));
    return net;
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

/* One step on the images that `chosen` lists. Returns their mean loss. Nothing here waits. */
static rill_tensor *learn(rill_scope *s, struct network *net, struct set set, rill_tensor *chosen,
                          double rate)
{
    rill_tensor *watched[PARAMETERS], *gradients[PARAMETERS];
    for (size_t i = 0; i < PARAMETERS; i++)
        watched[i] = rill_watch(s, net->parameters[i]);
    rill_tensor *logits = logits_for(s, watched, rill_take(s, set.images, chosen, 0));
    rill_tensor *loss =
        rill_mean(s, rill_cross_entropy(s, logits, rill_take(s, set.labels, chosen, 0)),
                  RILL_ALL_AXES, false);
    rill_grad(s, loss, watched, PARAMETERS, gradients); /* on failure, they carry the error */
    for (size_t i = 0; i < PARAMETERS; i++) {
        rill_tensor *velocity = rill_add(
            s, rill_multiply(s, net->velocities[i], rill_scalar(s, MOMENTUM)), gradients[i]);
        replace(&net->velocities[i], velocity);
        replace(
            &net->parameters[i],
            rill_subtract(s, net->parameters[i], rill_multiply(s, velocity, rill_scalar(s, rate))));
    }
    return loss;
}

/* Returns the mean of the batches' losses. */
static double run_epoch(rill_scope *s, struct network *net, struct set set, rill_random *stream,
                        size_t epoch, size_t epochs)
{
    int64_t count = rill_dim(set.labels, 0), batches = (count + BATCH - 1) / BATCH;
    rill_tensor *order = rill_retain(rill_random_permutation(s, stream, count));
    rill_tensor *losses = rill_retain(rill_scalar(s, 0));
    for (int64_t i = 0; i < batches; i++) {
        double done = ((double)epoch + (double)i / (double)batches) / (double)epochs;
        rill_tensor *chosen = rill_slice(s, order, 0, i * BATCH, (i + 1) * BATCH, 1);
        replace(&losses, rill_add(s, losses, learn(s, net, set, chosen, RATE * (1 - done))));
        rill_scope_clear(s); /* starts what is retained, and forgets how it was computed */
        cli_progress((size_t)i + 1, (size_t)batches);
    }
    double loss = value_of(losses) / (double)batches;
    rill_release(order);
    rill_release(losses);
    return loss;
}

static double accuracy(rill_scope *s, const struct network *net, struct set set)
{
    rill_tensor *guesses = rill_argmax(s, logits_for(s, net->parameters, set.images), 1, false);
    return value_of(
               rill_count_nonzero(s, rill_equal(s, guesses, set.labels), RILL_ALL_AXES, false)) /
           (double)rill_dim(set.labels, 0);
}

int main(int argc, char **argv)
{
    const char *device = NULL;
    size_t epochs = 8;
    const struct cli_option options[] = {
        {"device", .text = &device}, {"epochs", .count = &epochs}, {0}};
    int first = cli_parse(argc, argv, usage, options);
    struct idx files[2];
    idx_open_sets(argc - first, argv + first, &files[0], &files[1]);
    if (files[1].count == 0)
        errx(1, "%s has no images", files[1].path);
    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.device = device));
    rill_scope *s = rt ? rill_scope_new(rt) : NULL;
    if (!s)
        errx(1, "%s", rill_last_error());

    struct set train = load(s, &files[0]), test = load(s, &files[1]);
    int64_t classes = 1 + (int64_t)value_of(rill_max(s, train.labels, RILL_ALL_AXES, false));
    rill_random stream = {.seed = 1};
    struct network net =
        network_new(s, &stream, (int64_t[]){(int64_t)files[0].item_size, HIDDEN, classes});
    for (size_t epoch = 0; epoch < epochs; epoch++) {
        double loss = run_epoch(s, &net, train, &stream, epoch, epochs);
        printf("epoch %zu of %zu: loss %.4f\n", epoch + 1, epochs, loss);
        fflush(stdout);
    }
    if (printf("test accuracy: %.4f\n", accuracy(s, &net, test)) < 0 || fflush(stdout))
        err(1, "cannot write the result");

    rill_tensor *sets[] = {train.images, train.labels, test.images, test.labels};
    for (size_t i = 0; i < PARAMETERS; i++) {
        rill_release(net.parameters[i]);
        rill_release(net.velocities[i]);
    }
    for (size_t i = 0; i < sizeof sets / sizeof(rill_tensor *); i++)
        rill_release(sets[i]);
    rill_scope_free(s);
    if (rill_runtime_free(rt))
        errx(1, "%s", rill_last_error());
    return 0;
}
