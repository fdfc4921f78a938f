/* A BERT encoder, from the files that Hugging Face publishes. */
#ifndef EXAMPLES_BERT_H
#define EXAMPLES_BERT_H

#include <rill/rill.h>

enum pooling { POOL_MEAN, POOL_FIRST, POOL_MAX };

struct bert {
    int64_t vocabulary, positions, width, inner_width, heads, layers;
    double epsilon;
    enum pooling pooling; /* which the caller sets */
    rill_tensor *(*activation)(rill_scope *s, rill_tensor *x);
    rill_tensor **weights; /* in the scope that it was read in; free() the list */
    size_t n_weights;
};

/* On a bad file, prints a message that names it and exits. */
void bert_read(struct bert *bert, rill_scope *s, const char *config_path, const char *weights_path);

/* A program, whose context is the model. Its inputs are ids and a bool mask, both [lines, tokens],
 * and its output is a pooled row of unit length for each line. */
rill_program_fn bert_embed;

#endif
