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
};

/* Open a file of unsigned bytes, and read its header. */
struct idx idx_open(const char *path);

/* The next `count` items. Free them. */
uint8_t *idx_read(struct idx *idx, size_t count);

/* Close the file, having checked that it ends where its header says. */
void idx_close(struct idx *idx);

#endif
