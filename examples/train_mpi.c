/* `train`, data-parallel over MPI. Each rank finds the gradients of its share of a batch, and all
 * take the step that their sum gives. They start from one seed, so their networks stay the same. */
#include "network.h"
#include "ranks.h"

static rill_tensor *shared_batch(const struct training *t, rill_scope *s, rill_tensor *chosen,
                                 rill_tensor *gradients[PARAMETERS], void *mpi)
{
    int64_t count = rill_dim(chosen, 0);
    rill_tensor *share = rill_slice(s, chosen, 0, rill_mpi_rank(mpi), count, rill_mpi_size(mpi));
    rill_tensor *loss = training_gradients(t, s, share, count, gradients);
    for (size_t i = PARAMETERS; i-- > 0;) /* the last layer's are ready first */
        gradients[i] = rill_mpi_all_reduce_tensor(mpi, s, gradients[i], RILL_MPI_SUM);
    return rill_mpi_all_reduce_tensor(mpi, s, loss, RILL_MPI_SUM);
}

int main(int argc, char **argv)
{
    bool is_first = ranks_begin();
    struct training training = training_open(argc, argv);
    rill_mpi *mpi = ranks_start(RILL_OPTIONS(.device = training.device));
    rill_scope *s = rill_scope_new(rill_mpi_runtime(mpi));
    training_load(&training, s);
    training_run(&training, s, shared_batch, mpi, is_first);
    rill_scope_free(s);
    ranks_end(mpi);
    return 0;
}
