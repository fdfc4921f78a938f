#include "tools/run/run.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- Folders ---- */

char *state_in(const char *folder)
{
    return formatted("%s/.rill-run", folder);
}

/* With the folders above it. */
rill_status make_folder(const char *folder)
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

static uint64_t identity_of(const struct stat *facts)
{
    return facts->st_ino ^ facts->st_dev * UINT64_C(0x9e3779b97f4a7c15);
}

uint64_t folder_identity(const char *path)
{
    struct stat facts;
    char *copy = formatted("%s", path);
    uint64_t identity = stat(dirname(copy), &facts) ? 0 : identity_of(&facts);
    free(copy);
    return identity;
}

bool is_named_folder(const struct job *job, uint64_t identity)
{
    for (size_t i = 0; i < job->n_folders; i++)
        if (job->folders[i] == identity)
            return true;
    return false;
}

/* ---- The list of files ---- */

/* An array doubles when its count is a power of two. */
static void *with_room(void *array, size_t count, size_t size)
{
    return count & (count - 1) ? array : allocated(reallocarray(array, 2 * count + 1, size));
}

/* Takes `path` over. */
static void add_file(struct job *job, char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path,
               *dot = strrchr(name, '.');
    size_t n = job->n_files++;
    job->paths = with_room(job->paths, n, sizeof *job->paths);
    job->results = with_room(job->results, n, sizeof *job->results);
    job->inputs = with_room(job->inputs, n, sizeof *job->inputs);
    job->paths[n] = path;
    job->results[n] =
        formatted("%s/%.*s.npz", job->folder, (int)(dot > name ? dot - name : NAME_MAX), name);
    job->inputs[n] = (struct input){0};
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
    bool is_missing = stat(path, &facts) != 0;
    job->names_nothing |= is_missing;
    if (is_missing || !S_ISDIR(facts.st_mode)) {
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
    job->folders = with_room(job->folders, job->n_folders, sizeof *job->folders);
    job->folders[job->n_folders++] = identity_of(&facts);
    if (n)
        return RILL_OK;
    rill_fail(RILL_ERR_INVALID, "%s: it has no npy, npz or safetensors file", path);
    if (access(job->state, F_OK))
        return RILL_ERR_INVALID;
    print_last_error(); /* after an earlier run, it may just have been emptied */
    return RILL_OK;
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

static int by_result(const void *a, const void *b, void *results)
{
    size_t i = *(const size_t *)a, j = *(const size_t *)b;
    int order = strcmp(((char **)results)[i], ((char **)results)[j]);
    return order ? order : (i > j) - (i < j);
}

static rill_status check_stems(const struct job *job)
{
    size_t *sorted = allocated(calloc(job->n_files + 1, sizeof *sorted));
    rill_status status = RILL_OK;
    for (size_t i = 0; i < job->n_files; i++)
        sorted[i] = i;
    qsort_r(sorted, job->n_files, sizeof *sorted, by_result, job->results);
    for (size_t i = 1; !status && i < job->n_files; i++)
        if (!strcmp(job->results[sorted[i - 1]], job->results[sorted[i]]))
            status = rill_fail(
                RILL_ERR_INVALID, "%.300s and %.300s have one stem, so both would be saved as %s",
                job->paths[sorted[i - 1]], job->paths[sorted[i]], job->results[sorted[i]]);
    free(sorted);
    return status;
}

static rill_status check_is_not_replaced(const char *path, const char *result)
{
    struct stat in, out;
    bool is_same = !stat(result, &out) && !stat(path, &in) && in.st_dev == out.st_dev &&
                   in.st_ino == out.st_ino;
    return is_same ? rill_fail(RILL_ERR_INVALID,
                               "%s would be replaced by its results; choose another folder", path)
                   : RILL_OK;
}

rill_status list_inputs(struct job *job)
{
    job->state = job->named_state ? formatted("%s", job->named_state) : state_in(job->folder);
    job->paths = with_room(NULL, 0, sizeof *job->paths); /* even an empty list must be there */
    rill_status status = *job->arguments ? RILL_OK : add_from_stdin(job);
    for (char **argument = job->arguments; !status && *argument; argument++)
        status = strcmp(*argument, "-") ? add(job, *argument) : add_from_stdin(job);
    if (!status && !job->n_files && !job->n_folders)
        return rill_fail(RILL_ERR_INVALID, "no files were given, as arguments or on stdin");
    for (size_t i = 0; !status && i < job->n_files; i++)
        status = check_is_not_replaced(job->paths[i], job->results[i]);
    return status ? status : check_stems(job);
}
