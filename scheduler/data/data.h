/* A datum: its line, its bytes on the host, and which copies of it are valid.
 *
 * A granted access orders everything here except the line, so the atomics are relaxed unless said
 * otherwise. They are atomic because sharing accesses may set them side by side.
 */
#ifndef SCHEDULER_DATA_DATA_H
#define SCHEDULER_DATA_DATA_H

#include "scheduler/data/line.h"
#include "scheduler/workers/runtime.h"

#define ON_HOST UINT64_C(1) /* bit N of `valid` is the runtime's device N */

enum data_kind { DATA_OWNED, DATA_WRAPPED, DATA_ADOPTED, DATA_BLOCK, DATA_HALO };

/* Where a datum's value has last been, which a trace gives as the cause of an upload. */
enum last_move { MOVED_NOT, MOVED_TO_HOST, MOVED_BY_EVICTION };

/* What devices/ keeps in a datum. */
struct data_on_devices {
    _Atomic(struct copy *) copies;
    _Atomic(rill_device *) sharer; /* whose buffer is the host's bytes; see devices/copies.h */
    _Atomic uint64_t partials;     /* the devices that have a partial result; see tasks/modes.h */
    atomic_uint auto_reads;        /* since it was written; see devices/chooser.c */
    atomic_uchar fate;             /* see data_claim() */
    bool is_mapped;                /* the host's bytes are a device's buffer */
    atomic_bool is_lasting;        /* a program's constant; a hint for devices/copies.c */
};

/* Who has a say in a datum's bytes on the host, and what counts them. */
struct data_ownership {
    _Atomic(struct account *) account;
    void (*drop)(void *context);
    void *drop_context;
    rill_data *whole;       /* of a block */
    size_t offset;          /* of its first byte from the whole's */
    uint16_t shelf;         /* of the host's pool */
    uint8_t layout;         /* if it is not the usual one; see memory/memory.h */
    uint64_t allocation_id; /* if that is tracked */
    char *origin;           /* what it holds, for the memory log; see allocator.h */
};

struct data_reduction {
    rill_identity_fn *identity;
    rill_combine_fn *combine;
    void *context;
};

/* See tasks/check.c. */
struct data_check {
    uint32_t n_loans, checksum;
    bool checksum_known;
};

struct data_trace {
    bool is_counted; /* in the host's memory */
    _Atomic uint8_t last_move;
    _Atomic uint64_t id;       /* see mention.h */
    _Atomic uint64_t prefetch; /* the task that last brought it to a device, and that device */
};

struct rill_data {
    /* Every submit and finish writes this cache line; they only read the next. */
    _Alignas(CACHE_LINE) struct line line;

    _Alignas(CACHE_LINE) rill_runtime *rt;
    void *host;
    size_t bytes;
    /* 0 until written. A download releases the host's bit, and a reader acquires it. */
    _Atomic uint64_t valid;
    _Atomic(struct failure *) mark; /* why it has no value; setting it releases the failure */
    uint64_t creator;               /* the id of the call that created it, or 0 */
    _Atomic int16_t home;           /* its NUMA domain, if that matters */
    _Atomic uint16_t writer; /* 1 more than the worker whose cache has it; see queues/affinity.h */
    uint8_t kind;
    bool lent;            /* it lies in wrapped memory */
    bool shared;          /* a tensor's or an event's: any task may read it */
    bool frozen;          /* and its one writer has been submitted */
    atomic_bool is_final; /* see data_is_final() */
    bool in_backlog;
    atomic_bool charged;
    _Atomic uint32_t version; /* see version_advance() */

    atomic_size_t handles;
    char *name;
    struct tile *tile; /* of a tile or its halo; see tile.h */
    struct data_on_devices devices;
    struct data_ownership owner;
    struct data_reduction reduction;
    struct data_check check;
    struct data_trace trace;
};

static inline void data_freeze(rill_data *data)
{
    if (!data->frozen) /* once it is, other threads may be looking */
        data->frozen = true;
}

static inline rill_data *data_retain(rill_data *data)
{
    atomic_fetch_add(&data->handles, 1);
    return data;
}

/* A version is odd while someone knows it. Only then must a change advance it, so data that nobody
 * asks about cost their writers no store. The submits that it counts are ordered by their lines. */
static inline void version_advance(_Atomic uint32_t *version)
{
    uint32_t known = LOAD_RELAXED(version);
    if (UNLIKELY(known & 1))
        atomic_compare_exchange_strong(version, &known, known + 1);
}

static inline bool data_version_is_known(const rill_data *data)
{
    return LOAD_RELAXED(&data->version) & 1;
}

static inline void data_note_change(rill_data *data)
{
    version_advance(&data->version);
}

/* For a reader that has its turn: rill_data_version(), or 0 if a writer is in line. */
uint64_t data_version_at_rest(rill_data *data);

/* Whether it has sound bytes on the host alone, and a task that named it in `mode` would not wait.
 */
bool data_is_settled(rill_data *data, uint32_t mode);

bool data_has_become_final(rill_data *data);

/* Whether it is frozen, and its writer has left sound bytes on the host. Those never change or
 * move, so they can be read with no turn in the line. The load pairs with the store in
 * data_has_become_final(), which passes on what the line's lock acquired. */
static inline bool data_is_final(rill_data *data)
{
    return atomic_load_explicit(&data->is_final, memory_order_acquire) ||
           data_has_become_final(data);
}

/* For a new datum that no other thread knows of, once the caller has filled its host bytes. */
static inline void data_make_final(rill_data *data)
{
    data->frozen = true;
    STORE_RELAXED(&data->valid, ON_HOST);
    STORE_RELAXED(&data->is_final, true);
}

/* A device's buffer must not be written while it is mapped, so a tensor's datum may be mapped or
 * updated in place, but never both. Whichever is claimed first stays. */
enum fate { FATE_OPEN, FATE_MAPPED, FATE_UPDATED };

static inline bool data_claim(rill_data *data, enum fate fate)
{
    unsigned char before =
        LOAD_RELAXED(&data->devices.fate); /* nothing else is published with it */
    return (before == FATE_OPEN &&
            atomic_compare_exchange_strong(&data->devices.fate, &before, fate)) ||
           before == fate;
}

/* Only a budget makes any datum count. */
static inline bool data_counts_in_budget(const rill_data *data)
{
    return data->bytes >= data->rt->charged_least && data->kind == DATA_OWNED;
}

/* Count it in the budget, once. */
static inline void data_charge(rill_data *data)
{
    if (UNLIKELY(data_counts_in_budget(data)) && !atomic_exchange(&data->charged, true))
        atomic_fetch_add(&data->rt->memory.charged, data->bytes);
}

/* Unless it is on one already, or has no bytes with which to keep the account alive. */
static inline void data_put_on_account(rill_data *data, struct account *account)
{
    if (data->bytes &&
        atomic_compare_exchange_strong(&data->owner.account, &(struct account *){NULL}, account))
        atomic_fetch_add(&account->count, data->bytes);
}

/* Replace the mark. Needs sole access. */
void data_set_mark(rill_data *data, struct failure *failure);

/* Mark it unless it is marked. Safe beside other reducers. */
void data_add_mark(rill_data *data, struct failure *failure);

/* The failure that it is known to have so far; borrowed. Pairs with the two functions above. */
static inline struct failure *data_mark(const rill_data *data)
{
    return atomic_load_explicit(&data->mark, memory_order_acquire);
}

/* "datum "weights"" or "the datum of 64 bytes at 0x...". Lasts as long as the enclosing block. */
enum { DATA_TEXT_SIZE = 128 };
const char *data_format(char text[DATA_TEXT_SIZE], const rill_data *data);
#define DATA_TEXT(data) data_format((char[DATA_TEXT_SIZE]){0}, data)

#endif
