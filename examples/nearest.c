/* For each test image, find the nearest training image, and count the labels that agree.
 *
 * |q - t|^2 = |q|^2 - 2 (q.t - |t|^2 / 2), so the nearest t to q is the one with the largest
 * q.t - |t|^2 / 2, and for a batch of test images all of those are one matmul.
 */
#include "cli.h"
#include "idx.h"

#include <rill/rill.h>

#include <err.h>
#include <stdlib.h>

static const char usage[] =
    "usage: nearest [OPTION]... [TRAIN-IMAGES TRAIN-LABELS TEST-IMAGES TEST-LABELS]\n"
    "Find the nearest training image to each test image, and count the labels that "
    "agree.\n" IDX_HELP "  --device NAME  cpu, opencl:N or gpu:N; `rill devices` lists them\n"
    "  --limit N      use only the first N test images\n"
    "  --output FILE  write each nearest training index, from 0, one to a line\n"
    "  --help         print this\n";

/* A batch has this many test images, or fewer if it or its scores would pass MOST_VALUES. */
enum { BATCH = 1024, MOST_VALUES = 1 << 26 };

static void check(rill_status status)
{
    if (status)
        errx(1, "%s", rill_last_error());
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* The next images, as rows. Centring moves no distance, and keeps float32 sums exact for images of
 * up to 1024 bytes. */
static rill_tensor *read_images(rill_scope *s, struct idx *file, size_t count)
{
    uint8_t *pixels = idx_read(file, count);
    rill_tensor *bytes = rill_from(s, RILL_UINT8, RILL_SHAPE(count, file->item_size), pixels,
                                   count * file->item_size);
    free(pixels);
    rill_dtype dtype = file->item_size <= 1024 ? RILL_FLOAT32 : RILL_FLOAT64;
    return rill_subtract(s, rill_astype(s, bytes, dtype), rill_scalar(s, 128));
}

static rill_tensor *half_norms(rill_scope *s, rill_tensor *images)
{
    rill_tensor *norms = rill_sum(s, rill_square(s, images), RILL_AXES(1), false);
    return rill_multiply(s, norms, rill_scalar(s, 0.5));
}

/* The index of the nearest of `images` to each query; of equally near ones, the first. */
static rill_tensor *search(rill_scope *s, rill_tensor *queries, rill_tensor *images,
                           rill_tensor *halves)
{
    rill_tensor *products = rill_matmul(s, queries, rill_matrix_transpose(s, images));
    return rill_argmax(s, rill_subtract(s, products, halves), 1, false);
}

int main(int argc, char **argv)
{
    const char *device = NULL, *output_path = NULL;
    size_t limit = SIZE_MAX;
    const struct cli_option options[] = {{"device", .text = &device},
                                         {"limit", .count = &limit},
                                         {"output", .text = &output_path},
                                         {0}};
    int first = cli_parse(argc, argv, usage, options);
    struct idx train, test;
    idx_open_sets(argc - first, argv + first, &train, &test);
    FILE *output = output_path ? cli_output_open(output_path) : NULL;

    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.device = device));
    rill_scope *s = rt ? rill_scope_new(rt) : NULL;
    if (!s)
        errx(1, "%s", rill_last_error());
    size_t total = smaller(limit, test.count), correct = 0;
    cli_progress(0, total);
    rill_tensor *images = rill_retain(read_images(s, &train, train.count));
    rill_tensor *halves = rill_retain(half_norms(s, images));
    idx_close(&train);
    rill_scope_clear(s); /* drops all but the two that are retained */

    for (size_t done = 0, count; done < total; done += count) {
        int64_t nearest[BATCH];
        count = smaller(smaller(BATCH, MOST_VALUES / (train.count + train.item_size) + 1),
                        total - done);
        rill_tensor *found = search(s, read_images(s, &test, count), images, halves);
        check(rill_read(found, nearest, count * sizeof *nearest));
        rill_scope_clear(s);
        for (size_t i = 0; i < count; i++) {
            correct += train.labels[nearest[i]] == test.labels[done + i];
            if (output)
                fprintf(output, "%lld\n", (long long)nearest[i]);
        }
        cli_progress(done + count, total);
    }
    idx_close(&test);

    rill_release(images);
    rill_release(halves);
    rill_scope_free(s);
    check(rill_runtime_free(rt));
    free(train.labels);
    free(test.labels);
    if (output)
        cli_output_commit(output);
    if (printf("correct: %zu of %zu\n", correct, total) < 0 || fflush(stdout))
        err(1, "cannot write the result");
    return 0;
}
