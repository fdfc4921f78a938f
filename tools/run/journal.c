/* A batch's own state file is for one fixed list of items. Here each file has an output of its own,
 * so each can be checked by itself, and the list may change from run to run.
 *
 * The journal, which is in the output folder, gets a line for each output that is saved. That has
 * the identities of the job, the input and the output. So an output is up to date if the line that
 * would be written for it now is there. Lines are only appended, so runs may share a folder.
 */
#include "tools/run/run.h"

#include <errno.h>
#include <sys/stat.h>
#include <zlib.h>

/* Any change to the file changes this. It is empty unless that is a plain one. */
static const char *identity_of(char text[STAMP_SIZE], const char *path)
{
    struct stat it;
    *text = '\0';
    if (!stat(path, &it) && S_ISREG(it.st_mode))
        snprintf(text, STAMP_SIZE, "%jx:%jx:%jx.%lx", (uintmax_t)it.st_ino, (uintmax_t)it.st_size,
                 (uintmax_t)it.st_ctim.tv_sec, it.st_ctim.tv_nsec);
    return text;
}
#define IDENTITY(path) identity_of((char[STAMP_SIZE]){0}, path)

static void note(struct job *job, const char *text)
{
    job->identity = crc32_z(job->identity, (const Bytef *)text, strlen(text) + 1);
}

void stamp_input(const struct job *job, struct input *input)
{
    const char *own = IDENTITY(input->path);
    input->stamp =
        *own && *IDENTITY(job->model_path) ? formatted("%lx %s", job->identity, own) : NULL;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void read_lines(struct job *job)
{
    for (char line[4 * STAMP_SIZE]; fgets(line, sizeof line, job->journal);) {
        if (!(job->n_finished & (job->n_finished - 1)))
            job->finished =
                allocated(reallocarray(job->finished, 2 * job->n_finished + 1, sizeof(void *)));
        job->finished[job->n_finished++] = formatted("%.*s", (int)strcspn(line, "\n"), line);
    }
    if (job->n_finished)
        qsort(job->finished, job->n_finished, sizeof(void *), by_text);
}

/* With the folders above it. */
static rill_status make_folder(const char *folder)
{
    char *path = formatted("%s/", folder);
    rill_status status = RILL_OK;
    for (char *slash = path; !status && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        status = mkdir(path, 0777) && errno != EEXIST ? fail_on(path, "create") : RILL_OK;
    }
    free(path);
    return status;
}

rill_status journal_open(struct job *job)
{
    note(job, IDENTITY(job->model_path));
    for (size_t i = 0; i < job->info->n_files; i++)
        note(job, IDENTITY(job->info->files[i]));
    char *path = formatted("%s/.rill-run", job->folder);
    rill_status status = make_folder(job->folder);
    if (!status && !(job->journal = fopen(path, "a+e")))
        status = fail_on(job->folder, "write in");
    free(path);
    if (!status && job->resumes)
        read_lines(job);
    return status;
}

static char *line_for(const struct job *job, const struct input *input)
{
    char *output = output_of(job, input),
         *line = formatted("%s %s.", input->stamp, IDENTITY(output));
    free(output);
    return line;
}

bool journal_has(const struct job *job, const struct input *input)
{
    char *line = job->n_finished && input->stamp ? line_for(job, input) : NULL;
    bool has = line && bsearch(&line, job->finished, job->n_finished, sizeof(void *), by_text);
    free(line);
    return has;
}

/* The newline comes first, so that a line that was cut short spoils no other. */
rill_status journal_add(const struct job *job, const struct input *input)
{
    char *line = input->stamp ? line_for(job, input) : NULL;
    bool failed = line && (fprintf(job->journal, "\n%s", line) < 0 || fflush(job->journal));
    free(line);
    return failed ? fail_on(job->folder, "write the journal in") : RILL_OK;
}
