/* Train a small network to classify images; network.c has the model and the loop. */
#include "cli.h"
#include "network.h"

static rill_tensor *whole_batch(const struct training *t, rill_scope *s, rill_tensor *chosen,
                                rill_tensor *gradients[PARAMETERS], void *context)
{
    (void)context;
    return training_gradients(t, s, chosen, rill_dim(chosen, 0), gradients);
}

int main(int argc, char **argv)
{
    struct training training = training_open(argc, argv);
    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.device = training.device));
    rill_scope *s = rt ? rill_scope_new(rt) : NULL;
    cli_check(s ? RILL_OK : RILL_ERR_INVALID);
    training_load(&training, s);
    training_run(&training, s, whole_batch, NULL, true);
    rill_scope_free(s);
    cli_check(rill_runtime_free(rt));
    return 0;
}
