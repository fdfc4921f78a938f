#include "cli.h"

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <limits.h>
#include <rill/files.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_OPTIONS = 16, HELP = MOST_OPTIONS };

static size_t parse_count(const char *name, const char *text)
{
    errno = 0;
    unsigned long long value = strtoull(text, NULL, 10);
    if (text[strspn(text, "0123456789")] || value == 0 || errno)
        errx(2, "--%s needs a whole number from 1, not \"%s\"", name, text);
    return (size_t)value;
}

int cli_parse(int argc, char **argv, const char *usage, const struct cli_option options[])
{
    struct option known[MOST_OPTIONS + 2] = {{"help", no_argument, NULL, HELP}};
    for (int i = 0; i < MOST_OPTIONS && options[i].name; i++)
        known[i + 1] = (struct option){options[i].name,
                                       options[i].flag ? no_argument : required_argument, NULL, i};
    for (int found; (found = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        if (found == HELP || found == 'h') {
            printf("usage: %s %s", program_invocation_short_name, usage);
            exit(0);
        }
        if (found == ':')
            errx(2, "%s needs a value; try --help", argv[optind - 1]);
        if (found == '?' && optopt > HELP)
            errx(2, "unknown option -%c; try --help", optopt);
        if (found == '?')
            errx(2, "unknown option %s; try --help", argv[optind - 1]);
        if (options[found].flag)
            *options[found].flag = true;
        else if (options[found].text)
            *options[found].text = optarg;
        else
            *options[found].count = parse_count(options[found].name, optarg);
    }
    return optind;
}

void cli_check(rill_status status)
{
    if (status)
        errx(1, "%s", rill_last_error());
}

static void draw_bar(size_t done, size_t total, const char *text)
{
    static const char bar[] = "########################################";
    const int width = (int)strlen(bar);
    if (!isatty(STDERR_FILENO))
        return;
    fputs("\033[K", stderr); /* the cursor rests at the start, so any message replaces the bar */
    if (done < total)
        fprintf(stderr, "[%-*.*s] %s\r", width, (int)(done * (size_t)width / total), bar, text);
}

void cli_progress(size_t done, size_t total)
{
    char text[64];
    snprintf(text, sizeof text, "%zu of %zu", done, total);
    draw_bar(done, total, text);
}

void cli_batch_progress(const rill_batch_progress *progress, void *context)
{
    (void)context;
    char text[64] = "";
    size_t done = progress->done + progress->failed;
    long left = (long)progress->seconds_left + 1;
    if (progress->seconds_left > 0)
        snprintf(text, sizeof text, "%zu%%, %ld:%02ld left", 100 * done / progress->total,
                 left / 60, left % 60);
    draw_bar(done, progress->is_last ? 0 : progress->total, text);
}

/* ---- Signals ---- */

static _Atomic(rill_group *) cancellable;
static atomic_int received;

static void cancel(int signal)
{
    received = signal;
    rill_group_cancel(cancellable); /* NOLINT(bugprone-signal-handler): it is made for this */
}

int cli_cancel_on_signal(rill_group *group)
{
    struct sigaction action = {.sa_handler = group ? cancel : SIG_DFL, .sa_flags = SA_RESETHAND};
    if (group)
        cancellable = group;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    return received;
}

/* ---- Input ---- */

static bool has_extension(const char *name, const char *const extensions[])
{
    const char *dot = strrchr(name, '.');
    while (dot && *extensions && strcasecmp(dot, *extensions) != 0)
        extensions++;
    return dot && *extensions;
}

char **cli_list_files(const char *folder, const char *const extensions[], size_t *n)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);
    char **paths = count < 0 ? NULL : calloc((size_t)count + 1, sizeof *paths);
    if (!paths)
        err(1, "%s", folder);
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    *n = 0;
    for (int i = 0; i < count; free(entries[i++])) {
        const char *name = entries[i]->d_name;
        if (*name != '.' && has_extension(name, extensions) &&
            asprintf(&paths[(*n)++], "%s%s%s", folder, slash, name) < 0)
            errx(1, "out of memory");
    }
    free(entries);
    return paths;
}

/* ---- Output ---- */

void cli_npy_header(char header[NPY_HEADER_SIZE], rill_shape shape)
{
    static const char start[] = "\x93NUMPY\1\0\x76\0" /* version 1.0, and 118 more bytes */
                                "{'descr': '<f4', 'fortran_order': False, 'shape': (";
    char *at = mempcpy(header, start, sizeof start - 1), *last = header + NPY_HEADER_SIZE - 1;
    for (size_t i = 0; i < shape.rank; i++)
        at += snprintf(at, (size_t)(last - at), "%lld%s", (long long)shape.dims[i],
                       i + 1 < shape.rank ? ", " : "), }");
    memset(at, ' ', (size_t)(last - at));
    *last = '\n';
}

static const char *output_name;
static bool output_is_stdout; /* which may be a file that the shell appends to */

static _Noreturn void cannot_write(void)
{
    err(1, "cannot write %s", output_name);
}

/* Until the commit, the text is kept in a nameless file, which not even a kill can leave behind. */
FILE *cli_output_open(const char *path)
{
    output_name = path;
    struct stat info, own;
    int missing = stat(path, &info);
    if (missing ? errno != ENOENT || !*path : access(path, W_OK))
        cannot_write();
    if (missing ? path[strlen(path) - 1] == '/' : S_ISDIR(info.st_mode)) {
        errno = EISDIR;
        cannot_write();
    }
    output_is_stdout = !missing && !fstat(STDOUT_FILENO, &own) && own.st_dev == info.st_dev &&
                       own.st_ino == info.st_ino;
    if (missing || (S_ISREG(info.st_mode) && !output_is_stdout)) {
        char target[PATH_MAX];
        if (missing || !realpath(path, target))
            snprintf(target, sizeof target, "%s", path);
        if (access(dirname(target), W_OK | X_OK))
            cannot_write();
    }
    FILE *file = tmpfile();
    if (!file)
        cannot_write();
    return file;
}

rill_status cli_copy(FILE *out, void *file)
{
    char piece[BUFSIZ];
    for (size_t n; (n = fread(piece, 1, sizeof piece, file)) > 0;)
        fwrite(piece, 1, n, out);
    return ferror(file) || fflush(out) || ferror(out)
               ? rill_fail(RILL_ERR_IO, "cannot write it: %s", strerror(errno))
               : RILL_OK;
}

void cli_output_commit(FILE *file)
{
    if (fflush(file) || ferror(file) || fseek(file, 0, SEEK_SET))
        cannot_write();
    if (!output_is_stdout)
        cli_check(rill_replace_file(output_name, cli_copy, file));
    else if (cli_copy(stdout, file))
        cannot_write();
    fclose(file);
}
