/* The layout that brackets every axis, and puts "..." for the middle of long ones. */
#ifndef OPS_TEXT_NESTING_H
#define OPS_TEXT_NESTING_H

#include "ops/text/cells.h"

struct nesting {
    rill_shape shape;
    int64_t edge; /* items kept at each end of an axis, up to WHOLE_AXES */
    bool commas, one_line;
    size_t width;    /* that cells are padded to */
    size_t per_line; /* items of the last axis; 0 for all */
};

/* The elements that are shown, and the bytes of everything around them. */
int64_t nesting_count(const struct nesting *nesting);
double nesting_punctuation(const struct nesting *nesting);

/* Refuses at once a text that would be too long. */
void nesting_write(const struct nesting *nesting, struct cells *cells, struct text *text);

#endif
