#include "cluster/owners.h"

#include "cluster/arguments.h"
#include "cluster/fetch.h"
#include "cluster/reuse.h"
#include "cluster/submit.h"

#include <inttypes.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct owned {
    rill_data *data; /* first, to be the key */
    int owner;
    bool is_copied; /* to any rank, on the owner; elsewhere to this one, even if that has failed */
    /* On the owner: a bit for each rank that has a copy, and then one for each whose copy is of
     * this `version` of the datum. */
    unsigned char *holders;
    uint64_t version;
    rill_data *copy; /* elsewhere: the value, or NULL. A new one needs no wait for the old. */
    struct fetches fetches;
    rill_mpi *mpi;
    char layout[OWNED_LAYOUT_SIZE]; /* tells the ranks if they are out of step */
};

static int by_datum(const void *a, const void *b)
{
    uintptr_t x = (uintptr_t) * (rill_data *const *)a, y = (uintptr_t) * (rill_data *const *)b;
    return (x > y) - (x < y);
}

static struct owned *find(const rill_mpi *mpi, const rill_data *data)
{
    struct owned **found = tfind(&data, &mpi->owned, by_datum);
    return found ? *found : NULL;
}

static size_t bitset_size(const rill_mpi *mpi)
{
    return (size_t)mpi->size / CHAR_BIT + 1;
}

static void forget_copies(rill_mpi *mpi, struct owned *o)
{
    if (o->is_copied && o->holders)
        memset(o->holders, 0, 2 * bitset_size(mpi));
    if (o->is_copied)
        fetches_forget(mpi, &o->fetches);
    rill_data_release(o->copy);
    o->is_copied = false;
    o->copy = NULL;
}

void owned_forget_copies(rill_mpi *mpi, rill_data *data)
{
    struct owned *o = find(mpi, data);
    if (o)
        forget_copies(mpi, o);
}

static void owned_free(void *owned)
{
    struct owned *o = owned;
    fetches_forget(o->mpi, &o->fetches);
    rill_data_release(o->copy);
    rill_data_release(o->data);
    free(o->holders);
    free(o);
}

void owned_free_all(rill_mpi *mpi)
{
    tdestroy(mpi->owned, owned_free);
    mpi->owned = NULL;
}

static struct owned *add(rill_mpi *mpi, rill_data *data)
{
    struct owned *o = calloc(1, sizeof *o);
    if (!o)
        return NULL;
    o->data = rill_data_retain(data);
    o->mpi = mpi;
    snprintf(o->layout, sizeof o->layout, "owned datum %" PRIu64, mpi->data_owned++);
    if (tsearch(o, &mpi->owned, by_datum))
        return o;
    owned_free(o);
    return NULL;
}

rill_status rill_mpi_own(rill_mpi *mpi, rill_data *data, int owner)
{
    if (!mpi || !data)
        return refuse_null(__func__);
    if (check_rank(mpi, owner))
        return rill_fail(RILL_ERR_INVALID, "rill_mpi_own: %s", rill_last_error());
    const rill_tile_info *tile = rill_data_tile_info(data);
    if (tile && (!tile->is_dense || tile->device_offset)) /* another rank's copy has neither */
        return rill_fail(RILL_ERR_UNSUPPORTED, "rill_mpi_own: the tile has gaps or a halo");
    struct owned *o = find(mpi, data);
    if ((o || (o = add(mpi, data))) &&
        (owner != mpi->rank || o->holders || (o->holders = calloc(2, bitset_size(mpi))))) {
        forget_copies(mpi, o);
        o->owner = owner;
        return RILL_OK;
    }
    rill_mpi_disown(mpi, data);
    return rill_fail(RILL_ERR_MEMORY, "rill_mpi_own: out of memory");
}

void rill_mpi_disown(rill_mpi *mpi, rill_data *data)
{
    struct owned *o = mpi ? find(mpi, data) : NULL;
    if (o) {
        tdelete(o, &mpi->owned, by_datum);
        owned_free(o);
    }
}

/* ---- Moving values ---- */

/* A message that is refused here fails at its other end, and in the wait. */
static void move(rill_mpi *mpi, rill_group *group, const struct owned *o, enum verb verb, int peer)
{
    struct exchange x;
    rill_data *data = o->owner == mpi->rank ? o->data : o->copy;
    exchange_owned(&x, mpi, verb, peer);
    exchange_describe(&x, rill_data_size(o->data), o->layout);
    exchange_submit(&x, group, verb == SEND ? data : NULL, verb == SEND ? NULL : data);
}

/* Returns whether it was set already. */
static bool set_bit(unsigned char *bits, int rank)
{
    unsigned char *byte = &bits[rank / CHAR_BIT], bit = 1 << rank % CHAR_BIT;
    bool was = *byte & bit;
    *byte |= bit;
    return was;
}

enum holding { HAD_NONE, HAD_OLD, HAD_CURRENT };

/* On the owner: note that `rank` has the datum's value as of now, and return what it had. */
static enum holding make_holder(const rill_mpi *mpi, struct owned *o, int rank)
{
    unsigned char *current = o->holders + bitset_size(mpi);
    uint64_t version = rill_data_version(o->data);
    if (version != o->version)
        memset(current, 0, bitset_size(mpi));
    o->version = version;
    o->is_copied = true;
    bool had_copy = set_bit(o->holders, rank), was_current = set_bit(current, rank);
    return was_current ? HAD_CURRENT : had_copy ? HAD_OLD : HAD_NONE;
}

/* It is made if there is none. */
static struct copy copy_of(struct owned *o)
{
    if (!o->copy)
        o->copy = rill_data_new(o->mpi->rt, rill_data_size(o->data));
    return (struct copy){o->copy, rill_data_size(o->data), o->layout, o->owner, &o->fetches};
}

static void bring(rill_mpi *mpi, rill_group *group, struct owned *o, int runner)
{
    if (mpi->rank == o->owner) {
        enum holding holding = make_holder(mpi, o, runner);
        if (holding == HAD_NONE)
            reuse_send(mpi, group, o->data, o->layout, runner);
        else
            reuse_answer(mpi, group, o->data, o->layout, runner, holding == HAD_OLD);
    } else if (mpi->rank == runner && o->is_copied) {
        fetch_again(mpi, group, copy_of(o));
    } else if (mpi->rank == runner) {
        o->is_copied = true;
        rill_data_release(o->copy); /* a refused task may have left an empty one */
        o->copy = NULL;
        fetch_first(mpi, group, copy_of(o));
    }
}

/* After a task that has written it. The runner's copy is the new value, and so stays. */
static void take_home(rill_mpi *mpi, rill_group *group, struct owned *o, int runner)
{
    if (mpi->rank == runner && runner != o->owner) {
        o->is_copied = true;
        fetches_forget(mpi, &o->fetches);
        move(mpi, group, o, SEND, o->owner);
        return;
    }
    forget_copies(mpi, o);
    if (mpi->rank == o->owner && runner != o->owner) {
        move(mpi, group, o, RECEIVE, runner);
        make_holder(mpi, o, runner);
    }
}

/* ---- Submitting ---- */

enum { FEW = 8, MOST_ACCESSES = 1 << 24 };

/* Returns the rank to run a task, or -1. `owned` gets the owned data of its accesses, with NULL for
 * the rest. */
static int choose_runner(const rill_mpi *mpi, const rill_task *task, struct owned *owned[])
{
    int writer = -1, reader = -1;
    for (size_t i = task->n_access; i-- > 0;)
        if ((owned[i] = find(mpi, task->access[i].data)))
            *(task->access[i].mode & RILL_WRITE ? &writer : &reader) = owned[i]->owner;
    return writer >= 0 ? writer : reader;
}

/* On a copy, which has no reduction and goes straight home, the loose modes are plain updates. */
static rill_status submit_on_copies(rill_mpi *mpi, rill_group *group, rill_task task,
                                    struct owned *const owned[], rill_access access[])
{
    for (size_t i = 0; i < task.n_access; i++) {
        struct owned *o = owned[i];
        access[i] = task.access[i];
        if (!o || o->owner == mpi->rank)
            continue;
        access[i].data = copy_of(o).data;
        if (access[i].mode == RILL_COMMUTE || access[i].mode == RILL_REDUCE)
            access[i].mode = RILL_READ_WRITE;
    }
    task.access = access;
    return rill_submit(group, &task);
}

static rill_status submit(rill_mpi *mpi, rill_group *group, const rill_task *task,
                          struct owned *owned[], rill_access access[])
{
    int runner = choose_runner(mpi, task, owned);
    if (runner < 0)
        return rill_submit(group, task);
    for (size_t i = 0; i < task->n_access; i++)
        if (owned[i] && owned[i]->owner != runner && task->access[i].mode & RILL_READ)
            bring(mpi, group, owned[i], runner);
    rill_status status = RILL_OK;
    if (runner == mpi->rank)
        status = submit_on_copies(mpi, group, *task, owned, access);
    else if (task->done)
        task->done(task->arg, RILL_OK);
    char cause[1024];
    if (status)
        snprintf(cause, sizeof cause, "%s", rill_last_error());
    for (size_t i = 0; i < task->n_access; i++)
        if (owned[i] && task->access[i].mode & RILL_WRITE)
            take_home(mpi, group, owned[i], runner);
    return status ? rill_fail(status, "%s", cause) : RILL_OK;
}

static rill_status check_task(const rill_mpi *mpi, const rill_task *task)
{
    if (!mpi)
        return fail_null("a handle", " is NULL");
    if (task->n_after || task->event)
        return rill_fail(RILL_ERR_INVALID, "the task uses events, which belong to one rank");
    if (task->flags & RILL_UNCANCELLABLE)
        return rill_fail(RILL_ERR_INVALID,
                         "the task is uncancellable, but the wait for its inputs is not");
    if ((task->n_access && !task->access) || task->n_access > MOST_ACCESSES)
        return rill_fail(RILL_ERR_INVALID, "the list of %zu accesses is NULL, or too long",
                         task->n_access);
    return RILL_OK;
}

/* As rill_submit() does, it marks what the task would have written. */
static rill_status refuse(rill_mpi *mpi, rill_group *group, const rill_task *task,
                          rill_status status)
{
    char cause[1024];
    snprintf(cause, sizeof cause, "%s", rill_last_error());
    bool has_list = task->access && task->n_access <= MOST_ACCESSES;
    for (size_t i = 0; has_list && i < task->n_access; i++) {
        if (!(task->access[i].mode & RILL_WRITE))
            continue;
        if (mpi)
            owned_forget_copies(mpi, task->access[i].data);
        exchange_refuse(NULL, group, task->access[i].data, rill_fail(status, "%s", cause),
                        "rill_mpi_submit");
    }
    exchange_refuse(NULL, group, NULL, rill_fail(status, "%s", cause), "rill_mpi_submit");
    if (task->event)
        *task->event = NULL;
    if (task->done)
        task->done(task->arg, status);
    return rill_fail(status, "rill_mpi_submit: %s", cause);
}

rill_status rill_mpi_submit(rill_mpi *mpi, rill_group *group, const rill_task *task)
{
    rill_task ours;
    rill_status status = copy_sized(&ours, sizeof ours, task, "rill_task");
    if (status || (status = check_task(mpi, &ours)))
        return refuse(mpi, group, &ours, status);
    if (ours.n_access <= FEW) {
        struct owned *owned[FEW];
        rill_access access[FEW];
        return submit(mpi, group, &ours, owned, access);
    }
    struct owned **owned = calloc(ours.n_access, sizeof(struct owned *));
    rill_access *access = calloc(ours.n_access, sizeof *access);
    status = owned && access
                 ? submit(mpi, group, &ours, owned, access)
                 : refuse(mpi, group, &ours, rill_fail(RILL_ERR_MEMORY, "out of memory"));
    free(owned);
    free(access);
    return status;
}
