#include "idx.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { UNSIGNED_BYTES = 0x08, MOST_AXES = 4, LARGEST_ITEM = 1 << 26, PIECE = 1 << 20 };

/* How many bytes there were, of at most PIECE. */
static size_t read_some(const struct idx *idx, void *out, size_t bytes)
{
    int got = gzread(idx->file, out, (unsigned)bytes), code;
    gzerror(idx->file, &code);
    if (code == Z_ERRNO)
        err(1, "%s", idx->path);
    if (code == Z_BUF_ERROR)
        errx(1, "%s is truncated: its gzip data end early", idx->path);
    if (got < 0 || code != Z_OK)
        errx(1, "%s is damaged: its gzip data cannot be unpacked", idx->path);
    return (size_t)got;
}

static size_t read_size(const struct idx *idx)
{
    uint8_t bytes[4];
    if (read_some(idx, bytes, sizeof bytes) < sizeof bytes)
        errx(1, "%s is truncated: it ends within its header", idx->path);
    return (size_t)bytes[0] << 24 | (size_t)bytes[1] << 16 | (size_t)bytes[2] << 8 | bytes[3];
}

static struct idx idx_open(const char *path)
{
    struct idx idx = {.path = path, .file = gzopen(path, "rb"), .item_size = 1};
    if (!idx.file)
        err(1, "cannot open %s", path);
    gzbuffer(idx.file, 1 << 17);
    size_t magic = read_size(&idx);
    idx.rank = (int)(magic & 0xff);
    if (magic >> 16 || idx.rank < 1 || idx.rank > MOST_AXES)
        errx(1, "%s is not an IDX file of images or labels", path);
    if (magic >> 8 != UNSIGNED_BYTES)
        errx(1, "%s holds IDX type 0x%02zx; only unsigned bytes (0x08) can be read", path,
             magic >> 8);
    idx.count = read_size(&idx);
    for (int axis = 1; axis < idx.rank; axis++) {
        size_t size = read_size(&idx), used = strlen(idx.item_shape);
        snprintf(idx.item_shape + used, sizeof idx.item_shape - used, used ? "x%zu" : "%zu", size);
        idx.item_size *= size;
        if (idx.item_size == 0 || idx.item_size > LARGEST_ITEM)
            errx(1, "%s: an image must have 1 to %d bytes, and its header says %s", path,
                 LARGEST_ITEM, idx.item_shape);
    }
    return idx;
}

/* Memory grows with what is really there, whatever the header claims. */
uint8_t *idx_read(struct idx *idx, size_t count)
{
    size_t bytes = count * idx->item_size, done = 0;
    uint8_t *items = NULL;
    for (size_t room = 0; done < bytes;) {
        size_t piece = bytes - done < PIECE ? bytes - done : PIECE;
        if (done + piece > room && !(items = realloc(items, room = 2 * done + piece)))
            err(1, "%s", idx->path);
        size_t got = read_some(idx, items + done, piece);
        done += got;
        if (got < piece) {
            free(items);
            errx(1, "%s is truncated: it has %zu of the %zu items that its header promises",
                 idx->path, idx->position + done / idx->item_size, idx->count);
        }
    }
    idx->position += count;
    return items;
}

void idx_close(struct idx *idx)
{
    for (size_t step = PIECE / idx->item_size + 1, left; (left = idx->count - idx->position) > 0;)
        free(idx_read(idx, left < step ? left : step));
    if (read_some(idx, &(char){0}, 1))
        errx(1, "%s has more data than the %zu items that its header promises", idx->path,
             idx->count);
    gzclose(idx->file);
}

static struct idx open_set(char *const paths[2])
{
    struct idx images = idx_open(paths[0]), file = idx_open(paths[1]);
    if (images.rank == 1 || file.rank > 1)
        errx(1, images.rank == 1 ? "%s holds labels, not images" : "%s holds images, not labels",
             paths[images.rank > 1]);
    if (images.count != file.count)
        errx(1, "%s has %zu images, but %s has %zu labels", paths[0], images.count, paths[1],
             file.count);
    images.labels = idx_read(&file, file.count);
    idx_close(&file);
    return images;
}

void idx_open_sets(int n_paths, char *const paths[], struct idx *train, struct idx *test)
{
    static char *const fashion[] = {
        IDX_DATASET "train-images-idx3-ubyte.gz", IDX_DATASET "train-labels-idx1-ubyte.gz",
        IDX_DATASET "t10k-images-idx3-ubyte.gz", IDX_DATASET "t10k-labels-idx1-ubyte.gz"};
    if (n_paths != 0 && n_paths != 4)
        errx(2, "give four IDX files or none, not %d; try --help", n_paths);
    paths = n_paths ? paths : fashion;
    *train = open_set(paths);
    *test = open_set(paths + 2);
    if (strcmp(train->item_shape, test->item_shape) != 0)
        errx(1, "the images of %s are %s, but those of %s are %s", train->path, train->item_shape,
             test->path, test->item_shape);
    if (train->count == 0)
        errx(1, "%s has no images", train->path);
}
