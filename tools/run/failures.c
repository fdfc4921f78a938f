/* The `rill failures` command. */
#include "profiler/escape.h"
#include "tools/run/run.h"

#include <sys/stat.h>

const char failures_usage[] =
    "usage: rill failures DIR|STATE\n"
    "List the items whose last try has failed, from the results folder of `rill run` or from the\n"
    "state file of any batch. Each line has the name, the stage and the cause, with tabs "
    "between.\n";

const char *cause_without_name(const rill_batch_failure *failure)
{
    size_t length = failure->name ? strlen(failure->name) : 0;
    bool is_named = length && !strncmp(failure->cause, failure->name, length) &&
                    !strncmp(failure->cause + length, ": ", 2);
    return failure->cause + (is_named ? length + 2 : 0);
}

static void print_failure(const rill_batch_failure *failure, void *context)
{
    (void)context;
    if (failure->name)
        print_escaped(stdout, failure->name, "");
    else
        printf("item %ju", (uintmax_t)failure->index);
    printf("\t%s\t", failure->stage);
    print_escaped(stdout, cause_without_name(failure), "");
    putchar('\n');
}

int failures_command(char **arguments)
{
    if (!arguments[0] || arguments[1]) {
        fputs(failures_usage, stderr);
        return MISUSED;
    }
    struct stat facts;
    bool is_folder = !stat(*arguments, &facts) && S_ISDIR(facts.st_mode);
    char *state = is_folder ? state_in(*arguments) : formatted("%s", *arguments);
    rill_status status = rill_batch_failures(state, print_failure, NULL);
    if (status)
        print_last_error();
    free(state);
    return status ? FAILED : 0;
}
