#include "tools/run/run.h"

#include <ctype.h>
#include <dirent.h>
#include <sys/stat.h>

char *output_of(const struct job *job, const struct input *input)
{
    return formatted("%s/%s.npz", job->folder, input->stem);
}

/* Takes `path` over. */
static void add_file(struct job *job, char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path,
               *dot = strrchr(name, '.');
    if (!(job->n_inputs & (job->n_inputs - 1)))
        job->inputs =
            allocated(reallocarray(job->inputs, 2 * job->n_inputs + 1, sizeof *job->inputs));
    job->inputs[job->n_inputs++] =
        (struct input){path, formatted("%.*s", (int)(dot > name ? dot - name : NAME_MAX), name)};
}

static int has_tensors(const struct dirent *entry)
{
    const char *dot = strrchr(entry->d_name, '.');
    return dot && *entry->d_name != '.' &&
           (!strcasecmp(dot, ".npy") || !strcasecmp(dot, ".npz") ||
            !strcasecmp(dot, ".safetensors"));
}

/* A name that is no file's fails later, and alone. */
static rill_status add(struct job *job, const char *path)
{
    struct dirent **entries;
    struct stat facts;
    if (stat(path, &facts) || !S_ISDIR(facts.st_mode)) {
        add_file(job, formatted("%s", path));
        return RILL_OK;
    }
    int n = scandir(path, &entries, has_tensors, versionsort);
    if (n < 0)
        return fail_on(path, "list");
    for (int i = 0; i < n; i++) {
        add_file(job, formatted("%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/",
                                entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return n ? RILL_OK
             : rill_fail(RILL_ERR_INVALID, "%s: it has no npy, npz or safetensors file", path);
}

static char *without_trailing_blanks(char *text)
{
    for (size_t n = strlen(text); n > 0 && isblank((unsigned char)text[n - 1]);)
        text[--n] = '\0';
    return text;
}

static rill_status add_from_stdin(struct job *job)
{
    static const char mark[] = "\xef\xbb\xbf";
    rill_status status = RILL_OK;
    char *line = NULL, *rest;
    size_t capacity = 0;
    for (ssize_t length; !status && (length = getline(&line, &capacity, stdin)) > 0;) {
        char *start = line + (strncmp(line, mark, strlen(mark)) ? 0 : strlen(mark));
        if (strlen(line) < (size_t)length)
            status = rill_fail(RILL_ERR_INVALID,
                               "stdin has NUL bytes; it needs a name on each line, in UTF-8");
        for (char *name; !status && (name = strtok_r(start, "\r\n", &rest)); start = NULL)
            status = *without_trailing_blanks(name) ? add(job, name) : RILL_OK;
    }
    free(line);
    return status || !ferror(stdin) ? status : fail_on("stdin", "read");
}

static int by_stem(const void *a, const void *b)
{
    return strcmp((*(struct input *const *)a)->stem, (*(struct input *const *)b)->stem);
}

static rill_status check_stems(const struct job *job)
{
    struct input **sorted = allocated(calloc(job->n_inputs, sizeof(void *)));
    rill_status status = RILL_OK;
    for (size_t i = 0; i < job->n_inputs; i++)
        sorted[i] = &job->inputs[i];
    qsort(sorted, job->n_inputs, sizeof(void *), by_stem);
    for (size_t i = 1; !status && i < job->n_inputs; i++)
        if (!by_stem(&sorted[i - 1], &sorted[i]))
            status = rill_fail(RILL_ERR_INVALID,
                               "%.300s and %.300s have one stem, so both would be saved as %s.npz",
                               sorted[i - 1]->path, sorted[i]->path, sorted[i]->stem);
    free(sorted);
    return status;
}

static rill_status check_is_not_replaced(const struct job *job, const struct input *input)
{
    struct stat in, out;
    char *output = output_of(job, input);
    bool is_same = !stat(output, &out) && !stat(input->path, &in) && in.st_dev == out.st_dev &&
                   in.st_ino == out.st_ino;
    free(output);
    return is_same ? rill_fail(RILL_ERR_INVALID,
                               "%s would be replaced by its results; choose another folder",
                               input->path)
                   : RILL_OK;
}

rill_status list_inputs(struct job *job)
{
    rill_status status = *job->arguments ? RILL_OK : add_from_stdin(job);
    for (char **argument = job->arguments; !status && *argument; argument++)
        status = strcmp(*argument, "-") ? add(job, *argument) : add_from_stdin(job);
    if (!status && !job->n_inputs)
        return rill_fail(RILL_ERR_INVALID, "no files were given, as arguments or on stdin");
    for (size_t i = 0; !status && i < job->n_inputs; i++)
        status = check_is_not_replaced(job, &job->inputs[i]);
    return status ? status : check_stems(job);
}
