/* BERT's uncased WordPiece tokeniser, as Hugging Face's tokenizers library runs it. */
#ifndef EXAMPLES_WORDPIECE_H
#define EXAMPLES_WORDPIECE_H

#include <stddef.h>
#include <stdint.h>

/* On a bad file, prints a message that names it and exits. It must have `size` tokens. */
struct vocabulary *vocabulary_read(const char *path, size_t size);
void vocabulary_free(struct vocabulary *vocabulary);

/* The ids of valid UTF-8, between [CLS] and [SEP] and cut to `most` in all, which is at least 2.
 * Returns their number. Serves any thread. */
size_t wordpiece(const struct vocabulary *vocabulary, const char *text, size_t length,
                 int32_t ids[], size_t most);

#endif
