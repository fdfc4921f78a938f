/* A letter carries a batch's item to the rank that computes it, or its result back to rank 0.
 *
 * Each other rank first greets rank 0 with the fingerprint of its `shared` tensors, or with a
 * failed transfer if it cannot take part.
 *
 * Rank 0 numbers its questions to each rank, and each gets one answer with its number: a result,
 * the item's failure, or a failed transfer if that rank has had to stop. The last question is not
 * answered, and carries the run's result.
 */
#ifndef CLUSTER_LETTER_H
#define CLUSTER_LETTER_H

#include "cluster/rank.h"

/* The sequence of a greeting, among the answers. Its letter's data is the fingerprint. */
#define GREETING UINT64_MAX

/* It is followed by the item's data, a text, and the tensor as a TensorProto. */
struct letter {
    uint64_t index, position, bytes;
    uint64_t data_size, text_size, tensor_size; /* the text is a name, or a failure's message */
    uint64_t item_size; /* of the sender's batch, even if the item has no data */
    int32_t status, is_last;
};
_Static_assert(sizeof(struct letter) % _Alignof(max_align_t) == 0, "the data must be aligned");

static inline char *letter_data(struct letter *letter)
{
    return letter->data_size ? (char *)(letter + 1) : NULL;
}

static inline const char *letter_text(const struct letter *letter)
{
    return letter->text_size ? (const char *)(letter + 1) + letter->data_size : NULL;
}

/* NULL if it has none. */
rill_tensor *letter_tensor(const struct letter *letter, rill_scope *s);

/* A letter on its way out, which frees itself once it has gone. */
struct parcel;

rill_status parcel_of_item(struct parcel **parcel, const rill_batch_item *item, size_t item_size);

/* NULL without memory. */
struct parcel *parcel_of_status(rill_status status, const char *message, bool is_last);
struct parcel *parcel_of_greeting(uint64_t fingerprint);

/* As a task of the group, but it is sent even if that is skipped. Only for the last letter does the
 * task last until it has gone. */
void parcel_send(struct parcel *parcel, rill_mpi *mpi, rill_group *group, struct address address);

/* A letter on its way in. */
struct delivery {
    struct transfer transfer;
    rill_mpi *mpi;
    rill_call *call; /* once it has started */
};

/* Submit a task with the delivery as its argument, which is copied if `arg_size` is not 0. If that
 * succeeds, `transfer.bytes` is the letter. Free that in either case. */
rill_status delivery_submit(struct delivery *delivery, size_t arg_size, rill_group *group,
                            void (*done)(void *delivery, rill_status status));

#endif
