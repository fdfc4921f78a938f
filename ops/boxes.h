/* The memory that object elements point to. Kernels only move those elements, so a result keeps
 * alive the boxes of all its operands, much as a view keeps its storage. */
#ifndef OPS_BOXES_H
#define OPS_BOXES_H

#include "ops/tensor.h"

#include <rill/objects.h>

/* A leaf has the copies that one rill_from() made, or that a task makes `later`. A join has only a
 * list of leaves. */
struct boxes {
    atomic_size_t refs;
    size_t nesting, n_leaves, n_variants;
    size_t n_elements; /* that it keeps alive */
    struct boxes *later;
    union {
        struct boxes *leaf;
        rill_variant variant;
        max_align_t memory;
    } items[];
};

/* With one reference, and that much room for items. NULL on failure. */
struct boxes *boxes_new(size_t bytes);

/* Boxes that keep those of all these tensors; NULL if they have none. */
rill_status boxes_join(struct boxes **boxes, rill_tensor *const tensors[], size_t n);

/* These accept NULL. */
struct boxes *boxes_retain(struct boxes *boxes);
void boxes_release(void *handle);

#endif
