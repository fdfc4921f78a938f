/* |q - t|^2 = |q|^2 - 2 (q.t - |t|^2 / 2), so the nearest t to q is the one with the largest
 * q.t - |t|^2 / 2, and for a batch of test images all of those are one matmul. */
#include "search.h"

#include "cli.h"

#include <err.h>
#include <stdlib.h>

static const char usage[] =
    "[OPTION]... [TRAIN-IMAGES TRAIN-LABELS TEST-IMAGES TEST-LABELS]\n"
    "Find the nearest training image to each test image, and count the labels that "
    "agree.\n" IDX_HELP "  --device NAME  cpu, opencl:N or gpu:N; `rill devices` lists them\n"
    "  --limit N      use only the first N test images\n"
    "  --output FILE  write each nearest training index, from 0, one to a line\n"
    "  --help         print this\n";

struct search search_open(int argc, char **argv, bool writes)
{
    struct search search = {.total = SIZE_MAX};
    const char *output = NULL;
    const struct cli_option options[] = {{"device", .text = &search.device},
                                         {"limit", .count = &search.total},
                                         {"output", .text = &output},
                                         {0}};
    int first = cli_parse(argc, argv, usage, options);
    idx_open_sets(argc - first, argv + first, &search.train, &search.test);
    search.total = smaller(search.total, search.test.count);
    search.output = output && writes ? cli_output_open(output) : NULL;
    return search;
}

size_t search_batch(const struct search *search, size_t most)
{
    enum { MOST_VALUES = 1 << 26 };
    return smaller(most, MOST_VALUES / (search->train.count + search->train.item_size) + 1);
}

rill_tensor *read_images(rill_scope *s, struct idx *file, size_t count)
{
    uint8_t *pixels = idx_read(file, count);
    rill_tensor *images = rill_from(s, RILL_UINT8, RILL_SHAPE(count, file->item_size), pixels,
                                    count * file->item_size);
    free(pixels);
    return images;
}

/* Centring moves no distance, and keeps float32 sums exact for images of up to 1024 bytes. */
static rill_tensor *centred(rill_scope *s, rill_tensor *images)
{
    rill_dtype dtype = rill_dim(images, 1) <= 1024 ? RILL_FLOAT32 : RILL_FLOAT64;
    return rill_subtract(s, rill_astype(s, images, dtype), rill_scalar(s, 128));
}

void search_load(struct search *search, rill_scope *s, rill_tensor *known[N_KNOWN])
{
    rill_tensor *images = centred(s, read_images(s, &search->train, search->train.count));
    rill_tensor *norms = rill_sum(s, rill_square(s, images), RILL_AXES(1), false);
    known[IMAGES] = rill_retain(images);
    known[HALF_NORMS] = rill_retain(rill_multiply(s, norms, rill_scalar(s, 0.5)));
    idx_close(&search->train);
    rill_scope_clear(s); /* drops all but the two that are retained */
}

rill_tensor *find_nearest(rill_scope *s, rill_tensor *queries, rill_tensor *const known[N_KNOWN])
{
    rill_tensor *products =
        rill_matmul(s, centred(s, queries), rill_matrix_transpose(s, known[IMAGES]));
    return rill_argmax(s, rill_subtract(s, products, known[HALF_NORMS]), 1, false);
}

void search_record(struct search *search, size_t first, const int64_t nearest[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        search->correct += search->train.labels[nearest[i]] == search->test.labels[first + i];
        if (search->output)
            fprintf(search->output, "%lld\n", (long long)nearest[i]);
    }
    cli_progress(first + count, search->total);
}

void search_close(struct search *search, bool writes)
{
    idx_close(&search->test);
    free(search->train.labels);
    free(search->test.labels);
    if (search->output)
        cli_output_commit(search->output);
    if (writes &&
        (printf("correct: %zu of %zu\n", search->correct, search->total) < 0 || fflush(stdout)))
        err(1, "cannot write the result");
}
