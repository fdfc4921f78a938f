#include <rill/rill.h>

static rill_status load(rill_batch_item *it)
{
    return rill_status_of(it->tensor = rill_load(it->scope, it->name, NULL));
}

static rill_status average(rill_batch_item *it)
{
    return rill_status_of(it->tensor = rill_mean(it->scope, it->tensor, RILL_ALL_AXES, false));
}

static rill_status print(rill_batch_item *it)
{
    double x;
    return rill_item(it->tensor, &x) || printf("%s %g\n", it->name, x) < 0 ? RILL_ERR_IO : RILL_OK;
}

int main(int argc, char **argv)
{
    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.trace = "profile.json"));
    rill_group *group = rill_group_new(rt);
    const rill_batch *batch = RILL_BATCH(.read = load, .compute = average, .write = print,
                                         .names = argv + 1, .count = argc - 1);
    bool failed = rill_batch_run(group, batch) && fprintf(stderr, "%s\n", rill_last_error());
    return rill_group_free(group) || rill_runtime_free(rt) || failed;
}
