/* A text file, as chunks of whole lines in UTF-8. */
#ifndef EXAMPLES_LINES_H
#define EXAMPLES_LINES_H

#include <stdbool.h>
#include <stdio.h>

struct chunk {
    size_t offset, size, lines;
};

struct lines {
    FILE *file; /* it can seek; a copy, if the text was in a pipe or in UTF-16 */
    char delimiter;
    struct chunk *chunks;
    size_t n_chunks, count, n_invalid;
};

/* Reads it through once, and warns of each line that is not UTF-8. Exits if it cannot be read. */
void lines_open(struct lines *lines, const char *path);
void lines_close(struct lines *lines);

bool is_utf8(const char *text, size_t length);

#endif
