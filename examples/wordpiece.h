/* BERT's WordPiece tokeniser, as Hugging Face's tokenizers library runs it. */
#ifndef EXAMPLES_WORDPIECE_H
#define EXAMPLES_WORDPIECE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct normaliser {
    bool lowers, strips_accents, splits_ideographs;
    bool is_assumed; /* no file says so, and a vocabulary with capitals is therefore refused */
};

/* From vocab.txt or tokenizer.json, which must have `size` tokens. On a bad file, prints a message
 * that names it and exits. */
struct vocabulary *vocabulary_read(const char *path, size_t size, struct normaliser normaliser);
void vocabulary_free(struct vocabulary *vocabulary);

/* The ids of valid UTF-8, between [CLS] and [SEP] and cut to `most` in all, which is at least 2.
 * Returns their number. Serves any thread. */
size_t wordpiece(const struct vocabulary *vocabulary, const char *text, size_t length,
                 int32_t ids[], size_t most);

#endif
