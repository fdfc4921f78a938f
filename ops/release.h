/* Dropping references to tensors, and freeing what only they kept: storages, recipes and records.
 */
#ifndef OPS_RELEASE_H
#define OPS_RELEASE_H

#include "ops/tensor.h"

void tensor_unref(rill_tensor *t);

/* The same without recursion: a tensor that dies joins a list, which tensors_bury() frees. */
void tensor_drop(rill_tensor *t, rill_tensor **dead);
void tensors_bury(rill_tensor *dead);

/* Drop a scope's reference, and a link. */
void tensor_leave_scope(rill_tensor *t);
void tensor_unlink(rill_tensor *t, rill_tensor **dead);

/* Replace the held op, unless another thread has. Takes over `data` or `failure`. */
void tensor_settle(rill_tensor *t, rill_data *data, struct failure *failure);

void recipe_free(struct recipe *recipe, rill_tensor **dead);
void record_release(struct record *record, rill_tensor **dead);

#endif
