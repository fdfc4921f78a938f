/* What a model's folder says about cutting text into tokens and pooling them, in the files that
 * transformers and sentence-transformers save. */
#ifndef EXAMPLES_FOLDER_H
#define EXAMPLES_FOLDER_H

#include "bert.h"
#include "wordpiece.h"

/* The limit for a folder that has none of those files. */
enum { USUAL_TOKENS = 256 };

struct folder {
    struct normaliser normaliser;
    size_t most_tokens; /* 0 if it is only the model's positions that limit them */
    enum pooling pooling;
};

/* On a bad file, or a setting that cannot be obeyed, prints a message that names it and exits. */
struct folder folder_read(const char *path);

#endif
