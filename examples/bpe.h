/* The byte-level BPE tokenizer of GPT-2 and its successors, from a tokenizer.json. On bad input
 * these print a message and exit. */
#ifndef EXAMPLES_BPE_H
#define EXAMPLES_BPE_H

#include <stdint.h>
#include <stdio.h>

struct bpe *bpe_read(const char *path);
void bpe_free(struct bpe *bpe);

/* To be freed. Special tokens are found in the text, and none is added to it. */
int64_t *bpe_encode(const struct bpe *bpe, const char *text, size_t *count);

void bpe_print(const struct bpe *bpe, int64_t token, FILE *out);

#endif
