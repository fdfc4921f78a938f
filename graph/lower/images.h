/* The details of the kinds that work on images. Only their lowerings fill in the operands and the
 * sizes that follow from those. */
#ifndef GRAPH_LOWER_IMAGES_H
#define GRAPH_LOWER_IMAGES_H

#include "graph/operation.h"

struct image_detail {
    struct detail detail;
    union {
        rill_windows windows;
        rill_resizing resizing;
    };
};

static inline const struct image_detail *image_detail_of(const struct operation *op)
{
    return (const struct image_detail *)op->detail;
}

#endif
