#include "cluster/fetch.h"

#include "cluster/submit.h"
#include "cluster/ticker.h"

#include <stdlib.h>
#include <string.h>

enum outcome {
    NO_NEWS,
    DELIVERED, /* the copy has a new value, or the failure that came in its place */
    SAVED      /* `heir` has that */
};

/* What one read needs. It has a task, which writes the copy or is withdrawn. */
struct fetch {
    struct transfer heir; /* first, to be found from its `finish` */
    rill_mpi *mpi;
    rill_group *group;
    uint64_t number; /* of the question */
    bool has_changed;
    char layout[OWNED_LAYOUT_SIZE];

    /* Under `mpi->lock`. Until it has settled, only its task and its heir use `outcome`. */
    struct fetch *earlier, *later;
    struct fetches *list; /* only while it is the newest */
    bool has_task;
    int heirs; /* at work; the task counts one in, perhaps after it has counted itself out */
    enum outcome outcome;
    struct latch *latch;
};

/* The fetch of any read but the first. */
struct question {
    struct fetch fetch;
    struct transfer answer; /* its `call` is the tentative task */
    struct latch latch;     /* to wait for the fetch before */
    struct copy copy;
    bool awaits_value;
};

#define QUESTION_OF(pointer, member) \
    ((struct question *)((char *)(pointer)-offsetof(struct question, member)))

/* ---- The list, under the lock ---- */

static bool has_settled(const struct fetch *f)
{
    return f && !f->has_task && !f->heirs;
}

static void drop(struct fetch *f)
{
    if (f->later)
        f->later->earlier = f->earlier;
    if (f->earlier) {
        f->earlier->later = f->later;
        f->earlier->list = f->list;
    }
    if (f->list)
        atomic_store(&f->list->newest, f->earlier);
    free(f->heir.message);
    if (f->outcome == SAVED)
        free(f->heir.bytes);
    free(f);
}

/* A value is needless once a newer one has come, or no reader can. One that has been delivered is
 * only listed to hide the older ones. */
static bool is_needless(const struct fetch *f)
{
    return has_settled(f) && (has_settled(f->later) || (!f->later && !f->list) ||
                              (f->outcome == DELIVERED && !f->earlier));
}

/* After a change to `f`, which may make it or its neighbours needless. */
static void tidy(struct fetch *f)
{
    if (!has_settled(f))
        return;
    struct fetch *later = f->later, *end = later ? later->later : NULL;
    struct fetch *first = f->earlier ? f->earlier : f->outcome == NO_NEWS ? later : f;
    if (later && later->latch)
        atomic_store(&later->latch->is_open, true);
    if (f->outcome == NO_NEWS)
        drop(f);
    for (struct fetch *next; first != end; first = next) {
        next = first->later;
        if (is_needless(first))
            drop(first);
    }
}

/* Whether a reader in `group` that comes after `f` can count on the copy, if that is unchanged. Any
 * cancel that ends a task of that group lasts until the reader has been skipped too. */
static bool is_reliable(const struct fetch *f, const rill_group *group)
{
    return !f || (f->has_task ? f->group == group : has_settled(f) && f->outcome == DELIVERED);
}

static void enlist(struct fetch *f, rill_mpi *mpi, rill_group *group, struct copy copy)
{
    f->mpi = mpi;
    f->group = group;
    f->has_task = true;
    memcpy(f->layout, copy.layout, sizeof f->layout);
    pthread_mutex_lock(&mpi->lock);
    if ((f->earlier = atomic_exchange(&copy.fetches->newest, f))) {
        f->earlier->later = f;
        f->earlier->list = NULL;
    }
    f->list = copy.fetches;
    pthread_mutex_unlock(&mpi->lock);
}

void fetches_forget(rill_mpi *mpi, struct fetches *fetches)
{
    if (!atomic_load(&fetches->newest))
        return;
    pthread_mutex_lock(&mpi->lock);
    struct fetch *f = atomic_exchange(&fetches->newest, NULL);
    if (f) {
        f->list = NULL;
        tidy(f);
    }
    pthread_mutex_unlock(&mpi->lock);
}

/* Either may be the last to use the fetch. */
static void count_heirs(struct fetch *f, int change, bool ends_task)
{
    rill_mpi *mpi = f->mpi;
    pthread_mutex_lock(&mpi->lock);
    f->heirs += change;
    f->has_task &= !ends_task;
    tidy(f);
    pthread_mutex_unlock(&mpi->lock);
}

/* ---- Receiving a value ---- */

static void save(struct transfer *heir)
{
    struct fetch *f = (struct fetch *)heir;
    f->outcome = SAVED;
    count_heirs(f, -1, false);
}

static struct transfer *heir_for_value(struct fetch *f, struct address address)
{
    f->heir = (struct transfer){address, .layout = f->layout, save, .takes_any_size = true};
    return &f->heir;
}

static void end_receive(struct exchange *x, rill_status status, bool ends_task)
{
    struct fetch *f = (struct fetch *)x->transfer.heir;
    exchange_done(x, status);
    if (!x->transfer.is_replaced)
        f->outcome = DELIVERED;
    count_heirs(f, x->transfer.is_replaced, ends_task);
}

static void end_first_receive(void *exchange, rill_status status)
{
    end_receive(exchange, status, true);
}

static void end_later_receive(void *exchange, rill_status status)
{
    end_receive(exchange, status, false);
}

/* Without memory for a fetch, a cancel leaves the copy marked. */
void fetch_first(rill_mpi *mpi, rill_group *group, struct copy copy)
{
    struct exchange x;
    exchange_owned(&x, mpi, RECEIVE, copy.owner);
    exchange_describe(&x, copy.size, copy.layout);
    struct fetch *f = calloc(1, sizeof *f);
    if (f) {
        enlist(f, mpi, group, copy);
        x.transfer.heir = heir_for_value(f, x.transfer.address);
    }
    exchange_receive(&x, group, copy.data, f ? end_first_receive : exchange_done);
}

/* ---- Asking whether it has changed ---- */

static struct address address_of_value(const struct question *q)
{
    return (struct address){q->copy.owner, REFRESH, 0, q->fetch.number};
}

static void hear_late_answer(struct transfer *heir)
{
    struct question *q = (struct question *)heir;
    heir->bytes = NULL;
    if (heir->status)
        save(heir);
    else if (q->fetch.has_changed)
        engine_post(q->fetch.mpi->engine, heir_for_value(&q->fetch, address_of_value(q)));
    else
        count_heirs(&q->fetch, -1, false);
}

static void decide(struct question *q, bool runs)
{
    while (rill_call_decide(q->answer.call, runs)) /* it lacks memory for this thread */
        ticker_nap();
}

/* The owner's value is unchanged, but the copy may not have it yet. A cancelled task is withdrawn,
 * so that it leaves no mark on the copy. */
static void look_back(struct transfer *latch)
{
    struct question *q = QUESTION_OF(latch, latch);
    struct fetch *f = &q->fetch;
    pthread_mutex_lock(&f->mpi->lock);
    struct fetch *earlier = f->earlier;
    bool is_done = latch->status || is_reliable(earlier, f->group);
    bool takes_over = !is_done && has_settled(earlier);
    free(latch->message);
    if (takes_over) {
        f->heir = earlier->heir;
        f->outcome = SAVED;
        earlier->heir = (struct transfer){0};
        drop(earlier);
    } else if (!is_done) {
        q->latch = (struct latch){{{.channel = LATCH}, .finish = look_back, q->answer.call}};
        f->latch = &q->latch;
    }
    pthread_mutex_unlock(&f->mpi->lock);
    if (is_done || takes_over)
        decide(q, takes_over);
    else
        engine_post(f->mpi->engine, latch);
}

static void hear_answer(struct transfer *answer)
{
    struct question *q = QUESTION_OF(answer, answer);
    if (answer->is_replaced) /* its heir may be at work already */
        decide(q, answer->status != RILL_ERR_CANCELLED);
    else if (answer->status || (q->awaits_value = q->fetch.has_changed))
        decide(q, true);
    else
        look_back(&q->latch.transfer);
}

static rill_status restore(struct fetch *f, void *bytes, size_t size)
{
    struct transfer *heir = &f->heir;
    if (heir->size != size)
        transfer_fail(heir, RILL_ERR_INVALID, "the ranks disagree about the size of %s", f->layout);
    if (!heir->status && size)
        memcpy(bytes, heir->bytes, size);
    free(heir->bytes);
    f->outcome = DELIVERED;
    return heir->status ? rill_fail(heir->status, "%s", transfer_cause(heir)) : RILL_OK;
}

/* The receive is a child, so that a trace shows it like any other. */
static rill_status refresh(rill_call *call, void *const buffers[], void *arg)
{
    struct question *q = arg;
    if (q->answer.status)
        return rill_fail(q->answer.status, "%s", transfer_cause(&q->answer));
    if (!q->awaits_value)
        return restore(&q->fetch, buffers[0], q->copy.size);
    struct exchange x;
    exchange_at(&x, q->fetch.mpi, RECEIVE, address_of_value(q));
    exchange_describe(&x, q->copy.size, q->fetch.layout);
    x.transfer.heir = heir_for_value(&q->fetch, x.transfer.address);
    q->awaits_value = false;
    return exchange_receive(&x, rill_call_group(call), q->copy.data, end_later_receive);
}

/* A task that was refused has not asked, and one that was skipped has not received. */
static void end_question(void *arg, rill_status status)
{
    (void)status;
    struct question *q = arg;
    struct fetch *f = &q->fetch;
    bool has_asked = q->answer.call;
    if (q->answer.status && !q->answer.is_replaced)
        f->outcome = DELIVERED;
    if (q->awaits_value || !has_asked)
        engine_post(f->mpi->engine, has_asked ? heir_for_value(f, address_of_value(q)) : &f->heir);
    free(q->answer.message);
    count_heirs(f, q->answer.is_replaced || q->awaits_value || !has_asked, true);
}

static bool needs_no_task(rill_mpi *mpi, const rill_group *group, struct copy copy, uint64_t number)
{
    if (!engine_is_confirmed(mpi->engine, copy.owner, number))
        return false;
    if (!atomic_load(&copy.fetches->newest))
        return true;
    pthread_mutex_lock(&mpi->lock);
    bool is_enough = is_reliable(atomic_load(&copy.fetches->newest), group);
    pthread_mutex_unlock(&mpi->lock);
    return is_enough;
}

/* The copy is marked, because it may be out of date. */
static void refuse_to_ask(rill_mpi *mpi, rill_group *group, struct copy copy, struct address word)
{
    struct exchange x;
    exchange_at(&x, mpi, RECEIVE, (struct address){word.peer, REFRESH, 0, word.sequence});
    fetches_forget(mpi, copy.fetches);
    engine_abandon(mpi->engine, word, false, RILL_ERR_MEMORY);
    exchange_refuse(&x, group, copy.data, rill_fail(RILL_ERR_MEMORY, "out of memory for a message"),
                    "rill_mpi_submit");
}

void fetch_again(rill_mpi *mpi, rill_group *group, struct copy copy)
{
    struct address word = {copy.owner, CHANGE, 0, mpi->peers[copy.owner].reused++};
    if (needs_no_task(mpi, group, copy, word.sequence))
        return;
    struct question *q = calloc(1, sizeof *q);
    if (!q) {
        refuse_to_ask(mpi, group, copy, word);
        return;
    }
    struct fetch *f = &q->fetch;
    q->copy = copy;
    f->number = word.sequence;
    f->heir = (struct transfer){word, &f->has_changed, sizeof(bool), .finish = hear_late_answer};
    q->answer = f->heir;
    q->answer.finish = hear_answer;
    q->answer.heir = &f->heir;
    enlist(f, mpi, group, copy);
    rill_call *call;
    if (!rill_submit_tentative(group,
                               RILL_TASK(.name = "refresh", .cpu = refresh, .arg = q,
                                         .access = &(rill_access){copy.data, RILL_WRITE},
                                         .n_access = 1, .done = end_question, .priority = URGENT),
                               &call)) {
        q->answer.call = call;
        engine_post(mpi->engine, &q->answer);
    }
    engine_poll(mpi->engine);
}
