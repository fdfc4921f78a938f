#include "cluster/helper.h"

#include "cluster/letter.h"

#include <stdio.h>
#include <stdlib.h>

struct helper {
    rill_mpi *mpi;
    const rill_batch *batch;
    uint64_t number;

    /* The reader's. A receive may outlast the read that submitted it. */
    rill_group *inbox;
    struct delivery delivery;
    bool is_awaited, has_ended;
    uint64_t received;
    rill_status status; /* once it has ended, the run's; until then, why this rank has stopped */
    char cause[1024];

    pthread_mutex_t lock; /* for the rest */
    struct question *unanswered;
};

/* The `data` of this run's items. */
struct job {
    struct question *question;
    void *data; /* the user's */
    bool is_answered;
};

struct question {
    struct letter *letter;
    uint64_t sequence;
    struct question *next;
};

static void note(struct helper *h, rill_status status, const char *cause)
{
    h->status = status;
    snprintf(h->cause, sizeof h->cause, "%s", cause);
}

static struct address answer_to(const struct helper *h, uint64_t sequence)
{
    return (struct address){0, ANSWER, h->number, sequence};
}

static void decline(const struct helper *h, uint64_t sequence)
{
    engine_abandon(h->mpi->engine, answer_to(h, sequence), true,
                   rill_fail(h->status, "%s", h->cause));
}

/* The next question, whose sequence is `received - 1`. NULL if `item`'s run is stopping, or there
 * are no more, or this one is lost. `item` may be NULL. */
static struct letter *receive(struct helper *h, const rill_batch_item *item)
{
    if (!h->is_awaited) {
        h->delivery = (struct delivery){{{0, QUESTION, h->number, h->received}}, h->mpi};
        delivery_submit(&h->delivery, 0, h->inbox, NULL);
    }
    rill_status status;
    while ((status = item ? rill_wait_for(h->inbox, 0.1) : rill_wait(h->inbox)) == RILL_ERR_TIMEOUT)
        if ((h->is_awaited = rill_batch_is_stopping(item)))
            return NULL;
    h->is_awaited = false;
    h->received++;
    struct letter *letter = h->delivery.transfer.bytes;
    if (!status && !letter->is_last)
        return letter;
    h->has_ended = status != RILL_ERR_MEMORY || !h->delivery.call;
    note(h, status ? status : (rill_status)letter->status,
         status ? rill_last_error() : letter_text(letter));
    if (!h->has_ended)
        decline(h, h->received - 1);
    free(letter);
    return NULL;
}

/* ---- The stages ---- */

static rill_status read_question(rill_batch_item *item)
{
    struct helper *h = item->context;
    struct letter *letter = receive(h, item);
    if (!letter)
        return h->is_awaited ? RILL_ERR_CANCELLED : RILL_END;
    bool fits = letter->item_size == h->batch->item_size;
    struct question *question = fits && h->batch->compute ? malloc(sizeof *question) : NULL;
    if (!question) {
        note(h, fits && h->batch->compute ? RILL_ERR_MEMORY : RILL_ERR_INVALID,
             "its batch has another item_size, no `compute`, or no memory");
        decline(h, h->received - 1);
        free(letter);
        return RILL_END;
    }
    *question = (struct question){letter, h->received - 1};
    *(struct job *)item->data = (struct job){question, letter_data(letter)};
    item->index = letter->index;
    item->position = letter->position;
    item->name = letter_text(letter);
    item->bytes = letter->bytes + letter->tensor_size; /* it is kept until the item is released */
    return RILL_OK;
}

static rill_status compute(rill_batch_item *item)
{
    struct helper *h = item->context;
    struct job *job = item->data;
    item->tensor = letter_tensor(job->question->letter, item->scope);
    item->context = h->batch->context;
    item->data = job->data;
    item->bytes -= job->question->letter->tensor_size;
    rill_status status = item->tensor ? rill_status_of(item->tensor) : RILL_OK;
    status = status ? status : h->batch->compute(item);
    job->data = item->data;
    item->data = job;
    item->bytes += job->question->letter->tensor_size;
    item->context = h;
    return status;
}

static void answer(rill_batch_item *item, struct parcel *parcel)
{
    const struct helper *h = item->context;
    struct job *job = item->data;
    job->is_answered = true;
    parcel_send(parcel, h->mpi, rill_call_group(item->call), answer_to(h, job->question->sequence));
    rill_wait(rill_call_group(item->call)); /* it is sent even if that fails */
}

static rill_status write_result(rill_batch_item *item)
{
    const struct helper *h = item->context;
    rill_batch_item result = *item;
    const struct job *job = item->data;
    result.data = job->data;
    result.bytes -= job->question->letter->tensor_size;
    result.name = NULL;
    struct parcel *parcel;
    rill_status status = parcel_of_item(&parcel, &result, h->batch->item_size);
    if (!status)
        answer(item, parcel);
    return status;
}

static void write_failure(rill_batch_item *item, const rill_batch_failure *failure)
{
    const struct helper *h = item->context;
    struct parcel *parcel = parcel_of_status(failure->status, failure->cause, false);
    struct job *job = item->data;
    if (parcel) {
        answer(item, parcel);
    } else {
        engine_abandon(h->mpi->engine, answer_to(h, job->question->sequence), true,
                       rill_fail(RILL_ERR_MEMORY, "out of memory for an item's failure"));
        job->is_answered = true;
    }
}

static void release(rill_batch_item *item)
{
    struct helper *h = item->context;
    struct job *job = item->data;
    if (!job->question)
        return;
    free(job->question->letter);
    if (job->is_answered) {
        free(job->question);
        return;
    }
    pthread_mutex_lock(&h->lock);
    job->question->next = h->unanswered;
    h->unanswered = job->question;
    pthread_mutex_unlock(&h->lock);
}

static rill_status run(struct helper *h, rill_group *group)
{
    const rill_batch *b = h->batch;
    return rill_batch_run(
        group, RILL_BATCH(.read = read_question, .compute = compute, .write = write_result,
                          .failed = write_failure, .release = release, .context = h,
                          .item_size = sizeof(struct job), .unordered = 1,
                          .max_bytes = b->max_bytes, .retries = b->retries, .devices = b->devices,
                          .n_devices = b->n_devices, .shared = b->shared, .n_shared = b->n_shared));
}

static rill_status greet(const struct helper *h)
{
    uint64_t fingerprint;
    rill_status status = rill_batch_fingerprint(h->batch->shared, h->batch->n_shared, &fingerprint);
    if (status)
        return status;
    struct parcel *parcel = parcel_of_greeting(fingerprint);
    if (!parcel)
        return rill_fail(RILL_ERR_MEMORY, "rill_mpi_batch_run: out of memory");
    parcel_send(parcel, h->mpi, h->inbox, answer_to(h, GREETING));
    rill_wait(h->inbox); /* it is sent even if that fails */
    return RILL_OK;
}

/* If its run ends before rank 0's, it declines every question until the last. */
rill_status helper_run(rill_mpi *mpi, rill_group *group, const rill_batch *batch, uint64_t number)
{
    struct helper h = {mpi, batch, number, .lock = PTHREAD_MUTEX_INITIALIZER};
    h.inbox = batch ? rill_group_new(mpi->rt) : NULL;
    rill_status status = h.inbox ? greet(&h) : RILL_ERR_INVALID;
    bool has_greeted = !status;
    if (has_greeted)
        status = run(&h, group);
    if (!h.has_ended && !h.status)
        note(&h, status ? status : RILL_ERR_CANCELLED,
             status ? rill_last_error() : "the batch was cancelled");
    if (!has_greeted)
        decline(&h, GREETING);
    h.inbox = h.inbox ? h.inbox : rill_group_new(mpi->rt);
    for (struct question *question; (question = h.unanswered); free(question)) {
        h.unanswered = question->next;
        if (!h.has_ended)
            decline(&h, question->sequence);
    }
    while (!h.has_ended) {
        struct letter *letter = receive(&h, NULL);
        if (letter)
            decline(&h, h.received - 1);
        free(letter);
    }
    rill_group_free(h.inbox);
    return h.status ? rill_fail(h.status, "%s", h.cause) : RILL_OK;
}
