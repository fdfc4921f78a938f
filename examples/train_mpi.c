/* `train`, data-parallel over MPI. Each rank finds the gradients of its share of a batch, and all
 * take the step that their sum gives. They start from one seed, so their networks stay the same. */
#include "network.h"
#include "ranks.h"

static rill_status step(rill_scope *s, rill_tensor *const in[], rill_tensor *out[], void *training)
{
    rill_mpi *mpi = ((struct training *)training)->mpi;
    int64_t count = rill_dim(in[CHOSEN], 0);
    rill_tensor *own = rill_slice(s, in[CHOSEN], 0, rill_mpi_rank(mpi), count, rill_mpi_size(mpi));
    rill_tensor *gradients[PARAMETERS];
    rill_tensor *loss = training_gradients(training, s, in, own, count, gradients);
    for (size_t i = PARAMETERS; i-- > 0;) /* the last layer's are ready first */
        gradients[i] = rill_mpi_all_reduce_tensor(mpi, s, gradients[i], RILL_MPI_SUM);
    loss = rill_mpi_all_reduce_tensor(mpi, s, loss, RILL_MPI_SUM);
    return training_descend(s, in, loss, gradients, out);
}

int main(int argc, char **argv)
{
    bool is_first = ranks_begin();
    struct training training = training_open(argc, argv);
    training.mpi = ranks_start(RILL_OPTIONS(.device = training.device));
    training_run(&training, rill_mpi_runtime(training.mpi), step, is_first);
    ranks_end(training.mpi);
    return 0;
}
