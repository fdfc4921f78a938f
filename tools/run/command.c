#include "profiler/escape.h"
#include "tools/run/run.h"

#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <signal.h>
#include <stdarg.h>
#include <unistd.h>

const char run_usage[] =
    "usage: rill run MODEL.onnx FILE... --output DIR [OPTION]...\n"
    "Run a model on each FILE, and save its outputs by name in DIR/STEM.npz.\n"
    "A FILE is an npz or safetensors file that has the inputs by name, or an npy file if there is\n"
    "one input. It may be a folder of those. With no FILE, or -, stdin has a name on each line.\n"
    "A rerun does only the files that are new, changed or failed, and removes the results of\n"
    "those that have gone from such a folder, unless all have. `rill failures DIR` lists the\n"
    "failed files.\n"
    "  --output DIR      the folder for the results, which is made if it is missing\n"
    "  --device NAME     such as cpu, gpu:0 or opencl:1\n"
    "  --rows N          run each file in pieces of N rows, so that it need not fit in memory\n"
    "  --keep            keep the results of files that have gone\n"
    "  --state FILE      the record of what is done, in place of DIR/.rill-run\n"
    "  --restart         do every file again; --resume, the default, undoes this\n";

enum { SIGNALLED = 128, GO_ON = -1 };

/* ---- Messages and memory ---- */

void print_last_error(void)
{
    fputs(isatty(STDERR_FILENO) ? "\033[Krill: " : "rill: ", stderr);
    print_escaped(stderr, rill_last_error(), "");
    fputc('\n', stderr);
}

rill_status fail_on(const char *path, const char *action)
{
    return rill_fail(RILL_ERR_IO, "%s: cannot %s it: %s", path, action, strerror(errno));
}

void *allocated(void *memory)
{
    if (!memory) {
        fputs("rill: out of memory\n", stderr);
        exit(FAILED);
    }
    return memory;
}

char *formatted(const char *format, ...)
{
    va_list args;
    char *text;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return allocated(length < 0 ? NULL : text);
}

/* ---- Arguments ---- */

static int misuse(const char *problem)
{
    fprintf(stderr, "rill: %s\n%s", problem, run_usage);
    return MISUSED;
}

static int parse(struct job *job, char **arguments)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"device", required_argument, NULL, 'd'},
                                            {"rows", required_argument, NULL, 'n'},
                                            {"resume", no_argument, NULL, 'r'},
                                            {"restart", no_argument, NULL, 'R'},
                                            {"keep", no_argument, NULL, 'k'},
                                            {"state", required_argument, NULL, 's'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    char **argv = arguments - 1, *end;
    int argc = 1;
    while (argv[argc])
        argc++;
    argv[0] = "rill";
    for (int option; (option = getopt_long(argc, argv, "o:h", options, NULL)) != -1;) {
        switch (option) {
        case 'o': job->folder = optarg; break;
        case 'd': job->device = optarg; break;
        case 'r': job->restarts = false; break;
        case 'R': job->restarts = true; break;
        case 's': job->named_state = optarg; break;
        case 'k': job->keeps = true; break;
        case 'h': return fputs(run_usage, stdout) < 0;
        case 'n':
            if ((job->rows = strtoll(optarg, &end, 10)) < 1 || *end || job->rows > INT32_MAX)
                return misuse("--rows needs a whole number from 1");
            break;
        default: return misuse("try these instead");
        }
    }
    job->model_path = argv[optind];
    job->arguments = argv + optind + 1;
    if (!job->model_path || !job->folder || !*job->folder)
        return misuse(job->model_path ? "--output is missing" : "the model is missing");
    return !*job->arguments && isatty(STDIN_FILENO) ? misuse("there are no files") : GO_ON;
}

/* ---- Running ---- */

static _Atomic(rill_group *) running;
static atomic_int received;

static void cancel(int signal)
{
    received = signal;
    rill_group_cancel(running); /* NOLINT(bugprone-signal-handler): it is made for this */
}

/* A second signal ends the program at once. */
static void on_signal(void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static rill_status load_model(struct job *job)
{
    if (!(job->group = rill_group_new(job->rt)) ||
        !(job->info = rill_onnx_inspect(job->model_path, NULL)))
        return RILL_ERR_INVALID;
    job->model_files = allocated(calloc(job->info->n_files + 1, sizeof(void *)));
    for (size_t i = 0; i <= job->info->n_files; i++)
        job->model_files[i] = (char *)(i ? job->info->files[i - 1] : job->model_path);
    job->model_stamp = stamp_model(job);
    job->model = rill_onnx_load(job->rt, job->model_path,
                                RILL_ONNX_OPTIONS(.independent_rows = job->rows > 0));
    return job->model ? RILL_OK : RILL_ERR_INVALID;
}

static void tell_count(const char *action, size_t n, const char *cause)
{
    if (n)
        fprintf(stderr, "rill: %s %zu %s %s\n", action, n,
                n > 1 ? "results whose files have" : "result whose file has", cause);
}

static void tell_of_old_results(const struct job *job)
{
    tell_count("removed", job->n_removed_gone, "gone");
    tell_count("removed", job->n_removed_failed, "now failed");
    if (!job->lost_folder) {
        tell_count("kept", job->n_kept, "gone from a folder that was not named");
        return;
    }
    rill_fail(RILL_ERR_INVALID,
              "none of the earlier files in %s is left, so their results are kept; to start "
              "afresh, delete those or give another --output",
              job->lost_folder);
    print_last_error();
}

/* Files' failures have been printed already, and the batch quotes the first if that is all. */
static void sum_up(const struct job *job, rill_status status)
{
    bool has_ended = !status || (job->n_failed && strstr(rill_last_error(), job->first_failure));
    if (job->is_refused) {
        tell_of_old_results(job);
        return;
    }
    if (has_ended)
        spool_sweep(job);
    else if (received)
        fputs("rill: stopped; run it again to go on\n", stderr);
    else
        print_last_error();
    tell_of_old_results(job);
    if (has_ended && job->n_failed && job->n_files > 1)
        fprintf(stderr, "rill: %zu of %zu files failed\n", job->n_failed, job->n_files);
}

static int run_batch(struct job *job, const struct team *team)
{
    rill_batch batch = batch_of(job);
    running = job->group;
    on_signal(cancel);
    rill_status status = team->run(job->group, &batch);
    on_signal(SIG_DFL);
    if (!team->leads()) /* the launcher would end the leader before it had spoken */
        return 0;
    sum_up(job, status);
    return received ? SIGNALLED + received : status ? FAILED : 0;
}

static int run_job(struct job *job, const struct team *team)
{
    rill_status status = team->leads() ? list_inputs(job) : RILL_OK;
    if (team->has_failed(status))
        return status == RILL_ERR_IO ? FAILED : MISUSED;
    if (team->has_failed(load_model(job)) ||
        team->has_failed(team->leads() ? make_folder(job->folder) : RILL_OK))
        return FAILED;
    return run_batch(job, team);
}

static void free_job(struct job *job)
{
    close_reader(job);
    for (size_t i = 0; i < job->n_files; i++) {
        free(job->paths[i]);
        free(job->results[i]);
        free(job->inputs[i].stamp);
    }
    free(job->paths);
    free(job->results);
    free(job->inputs);
    free(job->folders);
    free(job->lost_folder);
    free(job->model_files);
    free(job->state);
    spool_close(job);
    rill_onnx_info_free(job->info);
    rill_program_free(job->model);
    rill_group_free(job->group);
}

int run_with_team(char **arguments, const struct team *team)
{
    struct job job = {0};
    int status = parse(&job, arguments);
    if (status != GO_ON)
        return status;
    if (!(job.rt = team->start(RILL_OPTIONS(.device = job.device)))) {
        print_last_error();
        return FAILED;
    }
    status = run_job(&job, team);
    free_job(&job);
    if (!team->end(job.rt) || status || !team->leads())
        return status;
    print_last_error();
    return FAILED;
}

/* ---- One process, or several ---- */

static bool leads(void)
{
    return true;
}

static bool has_failed(rill_status status)
{
    if (status)
        print_last_error();
    return status;
}

/* Open MPI's launcher sets the first, MPICH's the second, and Slurm's srun the third. */
static bool is_one_of_several_ranks(void)
{
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        const char *size = getenv(sizes[i]);
        if (size)
            return strtol(size, NULL, 10) > 1;
    }
    return false;
}

/* Ranks run a program of their own, so that this one needs no MPI. */
int run_command(char **arguments)
{
    static const struct team alone = {rill_runtime_new, leads, has_failed, rill_batch_run,
                                      rill_runtime_free};
    if (!is_one_of_several_ranks())
        return run_with_team(arguments, &alone);
    char own[PATH_MAX] = "";
    char *other = formatted("%s/rill-mpi", realpath("/proc/self/exe", own) ? dirname(own) : ".");
    arguments[-1] = other;
    execv(other, arguments - 1);
    fprintf(stderr, "rill: several ranks need %s, which is built only with MPI: %s\n", other,
            strerror(errno));
    free(other);
    return FAILED;
}
