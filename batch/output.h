/* A batch's output file. An item's bytes wait in memory until its write has succeeded, so that one
 * which fails leaves nothing. It serves one thread at a time. */
#ifndef BATCH_OUTPUT_H
#define BATCH_OUTPUT_H

#include <rill/batch.h>

/* A place in the output: the number of bytes before it, and their CRC-32. */
struct mark {
    uint64_t offset;
    uint32_t checksum;
};

struct output {
    const char *path; /* NULL if there is none */
    int descriptor;
    bool is_regular, checksums;
    FILE *stream;
    char *buffer;
    size_t accepted, used, capacity; /* of the buffer */
    struct mark end;                 /* of what has been accepted */
};

/* Leaves the file's content as it is. Close it even on failure. */
rill_status output_open(struct output *output, const rill_batch *batch);
rill_status output_close(struct output *output);

/* Whether the file's bytes from its `end` lead to `mark`, which then becomes the end. */
bool output_reaches(struct output *output, struct mark mark);

/* Drop what follows the end, and begin with the header if that leaves nothing. */
rill_status output_start(struct output *output, const rill_batch *batch);

/* Keep or drop what has been written to the stream since the last of these. */
rill_status output_accept(struct output *output);
void output_reject(struct output *output);

/* Give the system what has been accepted. */
rill_status output_flush(struct output *output);

#endif
