/* Train a small network to classify images; network.c has the model and the loop. */
#include "cli.h"
#include "network.h"

/* Rill calls this once for each size of batch, and plans it whole. */
static rill_status step(rill_scope *s, rill_tensor *const in[], rill_tensor *out[], void *training)
{
    rill_tensor *gradients[PARAMETERS];
    rill_tensor *loss =
        training_gradients(training, s, in, in[CHOSEN], rill_dim(in[CHOSEN], 0), gradients);
    return training_descend(s, in, loss, gradients, out);
}

int main(int argc, char **argv)
{
    struct training training = training_open(argc, argv);
    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.device = training.device));
    cli_check(rt ? RILL_OK : RILL_ERR_INVALID);
    training_run(&training, rt, step, true);
    cli_check(rill_runtime_free(rt));
    return 0;
}
