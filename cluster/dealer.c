/* Rank 0's part in a batch: an ordinary run, which delegates items to whichever rank has room. */
#include "cluster/arguments.h"
#include "cluster/helper.h"
#include "cluster/letter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct dealer {
    rill_mpi *mpi;
    rill_group *group;
    uint64_t number;
    size_t item_size;

    pthread_mutex_t lock; /* for the rest */
    uint64_t *asked;      /* of each rank */
    int *turns;           /* a ring of ranks, each as often as it has room for an item */
    size_t n_turns, taken, returned;
    rill_status stop; /* why a rank could not go on */
    char cause[1024];
};

/* One item's answer, awaited. */
struct errand {
    struct delivery delivery;
    struct dealer *dealer;
    rill_batch_item *item;
};

static void take_result(rill_batch_item *item, struct letter *letter)
{
    if (letter->status) {
        item->tensor = rill_error(item->scope, letter->status, "%s", letter_text(letter));
        return;
    }
    item->tensor = letter_tensor(letter, item->scope);
    item->bytes = letter->bytes;
    if (letter->data_size && item->data)
        memcpy(item->data, letter_data(letter), letter->data_size);
}

/* If a rank has stopped, its items are not at fault. The cancel leaves them for the next run. */
static void end_errand(void *arg, rill_status status)
{
    struct errand *errand = arg;
    struct dealer *d = errand->dealer;
    struct transfer *answer = &errand->delivery.transfer;
    if (!errand->delivery.call)
        engine_abandon(d->mpi->engine, answer->address, false, status);
    pthread_mutex_lock(&d->lock);
    d->turns[d->returned++ % d->n_turns] = answer->address.peer;
    if (status && errand->delivery.call && !d->stop) {
        d->stop = status;
        snprintf(d->cause, sizeof d->cause, "%s", cause_on_rank(rill_last_error()));
        rill_group_cancel(d->group);
    }
    pthread_mutex_unlock(&d->lock);
    if (!status)
        take_result(errand->item, answer->bytes);
    free(answer->bytes);
}

static rill_status delegate(rill_batch_item *item, void *dealer)
{
    struct dealer *d = dealer;
    struct parcel *question;
    rill_status status = parcel_of_item(&question, item, d->item_size);
    if (status)
        return status;
    pthread_mutex_lock(&d->lock);
    int rank = d->turns[d->taken++ % d->n_turns];
    uint64_t sequence = d->asked[rank]++;
    pthread_mutex_unlock(&d->lock);
    rill_group *children = rill_call_group(item->call);
    parcel_send(question, d->mpi, children, (struct address){rank, QUESTION, d->number, sequence});
    struct errand errand = {{{{rank, ANSWER, d->number, sequence}}, d->mpi}, d, item};
    return delivery_submit(&errand.delivery, sizeof errand, children, end_errand);
}

static rill_status hear_greeting(const struct dealer *d, rill_group *inbox, int rank,
                                 uint64_t fingerprint)
{
    struct delivery delivery = {{{rank, ANSWER, d->number, GREETING}}, d->mpi};
    rill_status status = delivery_submit(&delivery, 0, inbox, NULL), waited = rill_wait(inbox);
    status = status ? status : waited;
    if (!delivery.call)
        engine_abandon(d->mpi->engine, delivery.transfer.address, false, status);
    if (status)
        rill_fail(status, "%s", cause_on_rank(rill_last_error()));
    else if (memcmp(letter_data(delivery.transfer.bytes), &fingerprint, sizeof fingerprint) != 0)
        status =
            rill_fail(RILL_ERR_INVALID,
                      "the ranks disagree: rank %d has other `shared` tensors than rank 0", rank);
    free(delivery.transfer.bytes);
    return status;
}

/* Before any item is read, or any file touched. Every greeting is taken, even if the batch has been
 * refused with `status`, and the first failure is returned. */
static rill_status hear_greetings(struct dealer *d, const rill_batch *batch, rill_status status)
{
    uint64_t fingerprint = 0;
    if (!status && d->mpi->size > 1)
        status = rill_batch_fingerprint(batch->shared, batch->n_shared, &fingerprint);
    snprintf(d->cause, sizeof d->cause, "%s", rill_last_error());
    rill_group *inbox = rill_group_new(d->mpi->rt);
    for (int rank = 1; rank < d->mpi->size; rank++) {
        rill_status theirs = hear_greeting(d, inbox, rank, fingerprint);
        if (!status && (status = theirs))
            snprintf(d->cause, sizeof d->cause, "%s", rill_last_error());
    }
    rill_group_free(inbox);
    return status ? rill_fail(status, "%s", d->cause) : RILL_OK;
}

/* Twice what it can compute at once, so that it has the next while an answer travels. */
static size_t room_of(const struct peer *peer, const rill_batch *batch)
{
    return 2 * (peer->workers > 2 * batch->n_devices ? peer->workers : 2 * batch->n_devices);
}

static rill_status deal(struct dealer *d, rill_batch batch)
{
    const rill_mpi *mpi = d->mpi;
    size_t total = 0;
    for (int rank = 1; rank < mpi->size; rank++)
        total += room_of(&mpi->peers[rank], &batch);
    if (!d->asked || !(d->turns = calloc(total + 1, sizeof *d->turns)))
        return rill_fail(RILL_ERR_MEMORY, "rill_mpi_batch_run: out of memory");
    for (size_t round = 0; d->n_turns < total; round++)
        for (int rank = 1; rank < mpi->size; rank++)
            if (round < room_of(&mpi->peers[rank], &batch))
                d->turns[d->n_turns++] = rank;
    d->item_size = batch.item_size;
    batch.delegate = delegate;
    batch.delegate_context = d;
    batch.max_delegated = total;
    rill_status status = rill_batch_run(d->group, &batch);
    return status == RILL_ERR_CANCELLED && d->stop ? rill_fail(d->stop, "%s", d->cause) : status;
}

static rill_status dismiss(struct dealer *d, rill_status status)
{
    snprintf(d->cause, sizeof d->cause, "%s", rill_last_error());
    rill_group *last = rill_group_new(d->mpi->rt);
    for (int rank = 1; rank < d->mpi->size; rank++) {
        struct parcel *parcel = parcel_of_status(status, d->cause, true);
        if (parcel)
            parcel_send(parcel, d->mpi, last,
                        (struct address){rank, QUESTION, d->number, d->asked ? d->asked[rank] : 0});
    }
    rill_group_free(last);
    return status ? rill_fail(status, "%s", d->cause) : RILL_OK;
}

rill_status rill_mpi_batch_run(rill_mpi *mpi, rill_group *group, const rill_batch *batch)
{
    if (!mpi)
        return refuse_null(__func__);
    rill_batch ours;
    uint64_t number = mpi->batches++;
    rill_status status = copy_sized(&ours, sizeof ours, batch, "rill_batch");
    if (!status && (ours.delegate || ours.n_devices > 1024))
        status = rill_fail(RILL_ERR_INVALID,
                           "rill_mpi_batch_run: the batch has a `delegate`, or too many devices");
    if (mpi->rank > 0)
        return helper_run(mpi, group, status ? NULL : &ours, number);
    struct dealer d = {mpi, group, number, .lock = PTHREAD_MUTEX_INITIALIZER,
                       .asked = calloc((size_t)mpi->size, sizeof *d.asked)};
    status = hear_greetings(&d, &ours, status);
    status = dismiss(&d, status ? status : deal(&d, ours));
    free(d.asked);
    free(d.turns);
    return status;
}
