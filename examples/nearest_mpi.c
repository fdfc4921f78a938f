/* `nearest` as a batch over MPI. Every rank has the training images. Rank 0 reads the test images,
 * a few hundred to an item, and writes the results in order. */
#include "cli.h"
#include "ranks.h"
#include "search.h"

enum { BATCH = 512 };

static rill_status read_queries(rill_batch_item *item)
{
    struct search *search = item->context;
    size_t count = smaller(search_batch(search, BATCH), search->total - search->test.position);
    if (count == 0)
        return RILL_END;
    item->tensor = read_images(item->scope, &search->test, count);
    return RILL_OK;
}

static rill_status compute(rill_batch_item *item)
{
    item->tensor = find_nearest(item->scope, item->tensor, item->shared);
    return RILL_OK;
}

static rill_status write_results(rill_batch_item *item)
{
    struct search *search = item->context;
    int64_t nearest[BATCH];
    size_t count = (size_t)rill_dim(item->tensor, 0);
    rill_status status = rill_read(item->tensor, nearest, count * sizeof *nearest);
    if (!status)
        search_record(search, item->index * search_batch(search, BATCH), nearest, count);
    return status;
}

int main(int argc, char **argv)
{
    bool is_first = ranks_begin();
    struct search search = search_open(argc, argv, is_first);
    rill_mpi *mpi = ranks_start(RILL_OPTIONS(.device = search.device));
    rill_scope *s = rill_scope_new(rill_mpi_runtime(mpi));
    rill_group *group = rill_group_new(rill_mpi_runtime(mpi));
    rill_tensor *known[N_KNOWN];
    search_load(&search, s, known);

    ranks_check(rill_mpi_batch_run(
        mpi, group,
        RILL_BATCH(.read = read_queries, .compute = compute, .write = write_results,
                   .context = &search, .shared = known, .n_shared = N_KNOWN, .max_failures = 1)));

    rill_release(known[IMAGES]);
    rill_release(known[HALF_NORMS]);
    rill_scope_free(s);
    rill_group_free(group);
    ranks_end(mpi);
    search_close(&search, is_first);
    return 0;
}
