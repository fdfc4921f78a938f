/* The network of `train` and `train_mpi`: one hidden layer that classifies images, trained by
 * gradient descent with momentum. */
#ifndef EXAMPLES_NETWORK_H
#define EXAMPLES_NETWORK_H

#include "idx.h"

#include <rill/rill.h>

enum { LAYERS = 2, PARAMETERS = 2 * LAYERS };

struct training {
    const char *device;
    size_t epochs, batch;
    struct idx files[2];
    rill_random stream;

    /* The tensors are retained. */
    struct set {
        rill_tensor *images, *labels;
    } train, test;
    rill_tensor *parameters[PARAMETERS]; /* each layer's weights, and then its bias */
    rill_tensor *velocities[PARAMETERS];
};

/* Read the options and open the files; then load them, and start the network at random. */
struct training training_open(int argc, char **argv);
void training_load(struct training *t, rill_scope *s);

/* The summed loss of the training images that `chosen` lists, over `divisor`, and its gradients. On
 * failure they all carry the error. Nothing here waits. */
rill_tensor *training_gradients(const struct training *t, rill_scope *s, rill_tensor *chosen,
                                int64_t divisor, rill_tensor *gradients[PARAMETERS]);

/* Gives a batch's mean loss, and its gradients. */
typedef rill_tensor *batch_fn(const struct training *t, rill_scope *s, rill_tensor *chosen,
                              rill_tensor *gradients[PARAMETERS], void *context);

/* Run every epoch, and release the tensors. With `prints`, give the losses and the accuracy. */
void training_run(struct training *t, rill_scope *s, batch_fn *batch, void *context, bool prints);

#endif
