#include "scheduler/queues/mailbox.h"

#include "base/alloc.h"
#include "scheduler/tasks/call.h"

static bool goes_before(const struct letter *a, const struct letter *b)
{
    return a->rank != b->rank ? a->rank > b->rank : a->arrival < b->arrival;
}

/* Put `letter` in the heap, starting from an empty place. */
static void settle(struct mailbox *mailbox, size_t hole, struct letter letter)
{
    struct letter *heap = mailbox->heap;
    for (; hole > 0 && goes_before(&letter, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    for (size_t child; (child = 2 * hole + 1) < mailbox->count; hole = child) {
        child += child + 1 < mailbox->count && goes_before(&heap[child + 1], &heap[child]);
        if (!goes_before(&heap[child], &letter))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = letter;
}

static void publish(struct mailbox *mailbox)
{
    STORE_RELAXED(&mailbox->length, mailbox->count);
    atomic_store(&mailbox->best, mailbox->count ? (int32_t)mailbox->heap->rank : MAILBOX_EMPTY);
}

/* The call has been claimed some other way, or has a later letter. It was made ready before its
 * letter was posted, so the mailbox's lock orders these loads after that. */
static bool is_stale(const struct letter *letter)
{
    return call_state(letter->call) != CALL_READY ||
           LOAD_RELAXED(&letter->call->search.letter) != letter->arrival;
}

/* This leaves the heap at most half full, so the letters that fill it again pay for the next time.
 */
static COLD void make_room(struct mailbox *mailbox)
{
    size_t count = mailbox->count;
    mailbox->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!is_stale(&mailbox->heap[i]))
            settle(mailbox, mailbox->count++, mailbox->heap[i]);
    array_reserve(&mailbox->heap, &mailbox->capacity, 2 * mailbox->count + 1, sizeof *mailbox->heap,
                  "ready tasks");
}

static ALWAYS_INLINE bool insert(struct mailbox *mailbox, struct letter letter)
{
    if (UNLIKELY(mailbox->count == mailbox->capacity))
        make_room(mailbox);
    bool room = mailbox->count < mailbox->capacity;
    if (room)
        settle(mailbox, mailbox->count++, letter);
    publish(mailbox);
    return room;
}

bool mailbox_post(struct mailbox *mailbox, rill_call *call, int32_t priority)
{
    spin_lock(&mailbox->lock);
    uint64_t arrival = mailbox->arrivals++;
    STORE_RELAXED(&call->search.letter, arrival);
    bool room = insert(mailbox, (struct letter){call, priority, arrival});
    spin_unlock(&mailbox->lock);
    return room;
}

/* Only its own seat uses that mailbox, so this needs no lock. */
void mailbox_copy(struct mailbox *mailbox, rill_call *call, int32_t priority, uint64_t sender)
{
    int64_t rank = (int64_t)(sender % INT32_MAX << 32) + priority;
    insert(mailbox, (struct letter){call, rank, LOAD_RELAXED(&call->search.letter)});
}

static inline void remove_letter(struct mailbox *mailbox, size_t index)
{
    if (index < --mailbox->count)
        settle(mailbox, index, mailbox->heap[mailbox->count]);
    publish(mailbox);
}

rill_call *mailbox_take(struct mailbox *mailbox, size_t reach,
                        bool (*wanted)(rill_call *, const void *), const void *context)
{
    spin_lock(&mailbox->lock);
    const struct letter *heap = mailbox->heap, *chosen = NULL;
    while (wanted && mailbox->count > 0 && is_stale(heap)) /* as most copies soon are */
        remove_letter(mailbox, 0);
    for (size_t i = 0; i < MIN(reach, mailbox->count); i++)
        if ((!chosen || goes_before(&heap[i], chosen)) &&
            (!wanted || wanted(heap[i].call, context)))
            chosen = &heap[i];
    rill_call *call = chosen ? chosen->call : NULL;
    if (chosen)
        remove_letter(mailbox, (size_t)(chosen - heap));
    spin_unlock(&mailbox->lock);
    return call;
}
