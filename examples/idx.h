/* Reading IDX files, the format of MNIST, plain or gzipped. On bad input these print one message
 * and exit. */
#ifndef EXAMPLES_IDX_H
#define EXAMPLES_IDX_H

#include <stddef.h>
#include <stdint.h>
#include <zlib.h>

struct idx {
    const char *path;
    gzFile file;
    int rank;
    size_t count;        /* of items */
    size_t item_size;    /* in bytes */
    char item_shape[64]; /* such as "28x28"; empty for labels */
    size_t position;     /* the next item */
    uint8_t *labels;     /* of a set of images; free them */
};

#define IDX_DATASET "/usr/share/datasets/fashion-mnist/"
#define IDX_HELP                                                                         \
    "The files are IDX, plain or gzipped. The default is Fashion-MNIST, from Debian's\n" \
    "dataset-fashion-mnist in " IDX_DATASET ".\n\n"

/* Open the training and the test images, and read their labels. There are four paths, or none. */
void idx_open_sets(int n_paths, char *const paths[], struct idx *train, struct idx *test);

/* The next `count` items. Free them. */
uint8_t *idx_read(struct idx *idx, size_t count);

/* Close the file, having checked that it ends where its header says. */
void idx_close(struct idx *idx);

#endif
