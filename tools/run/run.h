/* `rill run`: a model over files, as one incremental batch. An item is a file, whose result is its
 * target. With --rows, the file is read in parts, which are called pieces here.
 *
 *     command.c   the arguments, and the run from its start to its end
 *     files.c     listing the input files, and naming their results
 *     stages.c    reading, computing and writing a piece
 *     spool.c     gathering the results of a file's pieces
 *     progress.c  the line on a terminal
 *     failures.c  `rill failures`
 *     ranks.c     rill-mpi, which is the same command for several ranks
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

enum { FAILED = 1, MISUSED = 2 }; /* exit statuses */

/* With --rows, what the first read of a file has found. */
struct input {
    char *stamp;         /* of the model and the file, before it was read; NULL if it has none */
    int64_t rows, first; /* all of them, and the first that is still to do */
};

/* The file that is being read. */
struct reader {
    bool has_begun;
    rill_file *file;
    rill_rows **rows; /* for each of the model's inputs that is cut */
};

struct progress {
    bool has_begun, is_shown;
    double begun_at;
    uint64_t tried_before;
    uint64_t pieces_done, pieces; /* of the file that is being written, if that is cut */
};

struct job {
    const char *model_path, *folder, *device, *named_state;
    int64_t rows; /* in a piece; 0 for whole files */
    bool restarts, keeps;
    char **arguments;

    rill_runtime *rt;
    rill_group *group;
    rill_program *model;
    rill_onnx_info *info;
    char **model_files;   /* its own and its external data */
    uint32_t model_stamp; /* of those, before they were loaded */
    int64_t cut_size; /* the inputs whose first axis is declared so are cut: -1 for open, or 1 */

    char *state;
    char **paths, **results; /* for each file, as are `inputs` */
    struct input *inputs;
    size_t n_files;
    uint64_t *folders; /* the identities of those that were named */
    size_t n_folders;
    bool names_nothing; /* some name is no file's or folder's */

    struct reader reader;
    struct progress progress;
    FILE *spool;
    size_t n_failed;
    size_t n_removed_gone, n_removed_failed, n_kept; /* results */
    char *lost_folder;       /* one that was not named, and has none of its earlier files */
    char first_failure[128]; /* the start of its message */
    atomic_bool is_refused;
};

/* An item's `data`. */
struct piece {
    int64_t start, stop;
    bool is_gathered;      /* it is its file's last, and the spool has become the result */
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

/* ---- failures.c ---- */

extern const char failures_usage[];
int failures_command(char **arguments);

/* Many causes start with the file's name. */
const char *cause_without_name(const rill_batch_failure *failure);

/* ---- files.c ---- */

/* From the arguments, their folders and stdin. */
rill_status list_inputs(struct job *job);
rill_status make_folder(const char *folder);
char *state_in(const char *folder); /* to be freed */

/* Of the folder that a path is in; 0 if that has gone. */
uint64_t folder_identity(const char *path);
bool is_named_folder(const struct job *job, uint64_t identity);

/* ---- progress.c ---- */

void show_progress(const rill_batch_progress *progress, void *context);

/* ---- spool.c ---- */

/* Any change to the model's files changes this. */
uint32_t stamp_model(const struct job *job);
void stamp_input(struct job *job, size_t index);

/* How many rows a run that was stopped has left in it. */
int64_t spool_rows(const struct job *job, size_t index);

/* Pieces come in order. The last one has them all saved as the item's target. */
rill_status spool_add(struct job *job, rill_batch_item *item, rill_named_tensor results[]);
void spool_close(struct job *job);
void spool_discard(struct job *job, size_t index);

/* Once every file has been tried, discard those that earlier runs have left in vain. */
void spool_sweep(const struct job *job);

/* ---- stages.c ---- */

rill_batch batch_of(struct job *job);
void close_reader(struct job *job);

/* Replace the item's tensors with these, which may be none. */
void hold(rill_batch_item *item, rill_tensor *const tensors[], size_t n);

#endif
