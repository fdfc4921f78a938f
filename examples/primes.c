/* Count the primes below 2^28, a block to a task. It is slow on purpose, unless it is given
 * --reduce: docs/profiling.md finds out why. */
#include "cli.h"

#include <rill/rill.h>

#include <err.h>
#include <string.h>

enum { LIMIT = 1 << 28, BLOCK = 1 << 20 };

static const char usage[] = "[--reduce]\n"
                            "Count the primes below 2^28.\n\n"
                            "  --reduce  let the tasks add to the total at the same time\n"
                            "  --help    print this\n";

static rill_status sieve(rill_call *call, void *const buffers[], void *arg)
{
    (void)call;
    size_t first = *(size_t *)arg, count = 0;
    bool has_factor[BLOCK / 2] = {first == 0}; /* of the odd numbers */
    for (size_t p = 3; p * p < first + BLOCK; p += 2) {
        size_t multiple = p * p > first ? p * p : ((first / p + 1) | 1) * p;
        for (size_t i = (multiple - first) / 2; (p == 3 || p % 3) && i < BLOCK / 2; i += p)
            has_factor[i] = true;
    }
    for (size_t i = 0; i < BLOCK / 2; i++)
        count += !has_factor[i];
    *(size_t *)buffers[0] += count;
    return RILL_OK;
}

static void zero(void *value, size_t bytes, void *context)
{
    (void)context;
    memset(value, 0, bytes);
}

static void add(void *into, const void *from, size_t bytes, void *context)
{
    (void)bytes, (void)context;
    *(size_t *)into += *(const size_t *)from;
}

int main(int argc, char **argv)
{
    bool reduces = false;
    if (cli_parse(argc, argv, usage, (struct cli_option[]){{"reduce", .flag = &reduces}, {0}}) !=
        argc)
        errx(2, "unknown argument %s; try --help", argv[argc - 1]);
    size_t count = 1; /* 2 */
    rill_runtime *rt = rill_runtime_new(NULL);
    rill_group *group = rt ? rill_group_new(rt) : NULL;
    rill_data *total = group ? rill_data_wrap(rt, &count, sizeof count) : NULL;
    if (!total || rill_data_set_name(total, "total") ||
        rill_data_set_reduction(total, zero, add, NULL))
        errx(1, "%s", rill_last_error());

    rill_access access = {total, reduces ? RILL_REDUCE : RILL_READ_WRITE};
    for (size_t first = 0; first < LIMIT; first += BLOCK)
        rill_submit(group, RILL_TASK(.name = "sieve", .cpu = sieve, .arg = &first,
                                     .arg_size = sizeof first, .access = &access, .n_access = 1));
    if (rill_group_free(group))
        errx(1, "%s", rill_last_error());
    rill_data_release(total);
    if (rill_runtime_free(rt))
        errx(1, "%s", rill_last_error());
    printf("%zu primes\n", count);
    return 0;
}
