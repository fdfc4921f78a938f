/* The network of `train` and `train_mpi`: one hidden layer that classifies images, trained by
 * gradient descent with momentum. */
#ifndef EXAMPLES_NETWORK_H
#define EXAMPLES_NETWORK_H

#include "idx.h"

#include <rill/rill.h>

enum { LAYERS = 2, PARAMETERS = 2 * LAYERS };

/* A step's inputs. Its state comes first, and is its outputs too: each layer's weights and bias,
 * their velocities, and the sum of the epoch's losses. */
enum { VELOCITIES = PARAMETERS, LOSSES = 2 * PARAMETERS, STATE, CHOSEN = STATE, RATE, INPUTS };

struct training {
    const char *device;
    size_t epochs, batch;
    struct idx files[2];
    rill_random stream;
    struct set {
        rill_tensor *images, *labels;
    } train, test;
    rill_tensor *state[INPUTS];
    rill_scope *scope; /* the latest step's, which owns the state */
    void *mpi;         /* for `train_mpi` */
};

/* Read the options and open the files. */
struct training training_open(int argc, char **argv);

/* The summed loss of the training images that `chosen` lists, over `divisor`, and its gradients. */
rill_tensor *training_gradients(const struct training *t, rill_scope *s, rill_tensor *const in[],
                                rill_tensor *chosen, int64_t divisor, rill_tensor *gradients[]);

/* The end of a step. */
rill_status training_descend(rill_scope *s, rill_tensor *const in[], rill_tensor *loss,
                             rill_tensor *const gradients[], rill_tensor *out[]);

/* Start at random, and run every epoch. With `prints`, give the losses and the accuracy. */
void training_run(struct training *t, rill_runtime *rt, rill_program_fn *step, bool prints);

#endif
