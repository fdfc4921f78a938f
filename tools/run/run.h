/* `rill run`: a model over files, as one batch. An item is a file, or with --rows a piece of one.
 *
 *     command.c  the arguments, and the run from its start to its end
 *     files.c    listing the input files, and naming their outputs
 *     stages.c   reading, computing and writing an item
 *     spool.c    gathering the results of a file's pieces
 *     journal.c  which outputs are up to date, for --resume
 *     ranks.c    rill-mpi, which is the same command for several ranks
 *
 * Functions that fail have set Rill's message.
 */
#ifndef TOOLS_RUN_RUN_H
#define TOOLS_RUN_RUN_H

#include <limits.h>
#include <rill/rill.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { STAMP_SIZE = 128 };

struct input {
    char *path, *stem;
    char *stamp;         /* of the job and the file, before it was read; NULL if it has none */
    int64_t rows, first; /* with --rows: all of them, and the first that is still to do */
    uint64_t pieces;     /* that are still to do */
    atomic_bool has_failed;
};

/* The file that is being read. */
struct reader {
    size_t input;
    uint64_t piece;
    rill_file *file;
    rill_rows **rows; /* for each of the model's inputs that is cut */
};

struct job {
    const char *model_path, *folder, *device;
    int64_t rows; /* in a piece; 0 for whole files */
    bool resumes;
    char **arguments;

    rill_runtime *rt;
    rill_group *group;
    rill_program *model;
    rill_onnx_info *info;
    int64_t cut_size; /* the inputs whose first axis is declared so are cut: -1 for open, or 1 */

    struct input *inputs;
    size_t n_inputs, n_failed;
    struct reader reader;
    FILE *spool, *journal;
    char **finished; /* the journal's lines, sorted */
    size_t n_finished;
    unsigned long identity; /* of the model and the options */
    bool is_refused;
};

/* An item's `data`. */
struct piece {
    size_t input;
    int64_t start, stop;
    rill_tensor **tensors; /* retained: the model's inputs, and later its outputs */
    size_t n;
};

/* How a job is run: by this process alone, or by several. */
struct team {
    rill_runtime *(*start)(const rill_options *options);
    bool (*leads)(void);
    /* Whether anyone has failed. One of those prints its message. */
    bool (*has_failed)(rill_status status);
    rill_status (*run)(rill_group *group, const rill_batch *batch);
    rill_status (*end)(rill_runtime *rt);
};

/* ---- command.c. These give the exit status. ---- */

extern const char run_usage[];
int run_command(char **arguments);
int run_with_team(char **arguments, const struct team *team);

void print_last_error(void);
rill_status fail_on(const char *path, const char *action); /* with errno */

/* These end the program if there is no memory. */
void *allocated(void *memory);
char *formatted(const char *format, ...) RILL_PRINTF(1, 2);

/* ---- files.c ---- */

/* From the arguments, their folders and stdin. */
rill_status list_inputs(struct job *job);
char *output_of(const struct job *job, const struct input *input);

/* ---- journal.c ---- */

rill_status journal_open(struct job *job);
void stamp_input(const struct job *job, struct input *input);
bool journal_has(const struct job *job, const struct input *input);
rill_status journal_add(const struct job *job, const struct input *input);

/* ---- spool.c ---- */

/* How many rows a run that was stopped has left in it. */
int64_t spool_rows(const struct job *job, const struct input *input);

/* Pieces come in order. The last one becomes the output. */
rill_status spool_add(struct job *job, rill_scope *s, const struct piece *piece,
                      rill_named_tensor results[]);
void spool_discard(struct job *job, const struct input *input);

/* ---- stages.c ---- */

/* Sets what is left to do of each input, and counts those pieces. */
uint64_t count_pieces(struct job *job);
rill_batch batch_of(struct job *job, uint64_t count);
void close_reader(struct job *job);

/* Replace the item's tensors with these, which may be none. */
void hold(rill_batch_item *item, rill_tensor *const tensors[], size_t n);

#endif
