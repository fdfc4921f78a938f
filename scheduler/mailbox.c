#include "scheduler/mailbox.h"

#include "base/alloc.h"

static bool goes_before(const struct letter *a, const struct letter *b)
{
    return a->priority != b->priority ? a->priority > b->priority : a->arrival < b->arrival;
}

bool mailbox_post(struct mailbox *mailbox, rill_call *call, int32_t priority)
{
    spin_lock(&mailbox->lock);
    bool room = !array_reserve(&mailbox->heap, &mailbox->capacity, mailbox->count + 1,
                               sizeof *mailbox->heap, "ready tasks");
    if (room) {
        struct letter *heap = mailbox->heap, letter = {call, priority, mailbox->arrivals++};
        size_t hole = mailbox->count++;
        for (; hole > 0 && goes_before(&letter, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
            heap[hole] = heap[(hole - 1) / 2];
        heap[hole] = letter;
        atomic_store(&mailbox->best, heap[0].priority);
    }
    spin_unlock(&mailbox->lock);
    return room;
}

static void remove_first(struct mailbox *mailbox)
{
    size_t count = --mailbox->count, hole = 0;
    struct letter *heap = mailbox->heap, last = heap[count];
    for (size_t child = 1; child < count; child = 2 * hole + 1) {
        child += child + 1 < count && goes_before(&heap[child + 1], &heap[child]);
        if (!goes_before(&heap[child], &last))
            break;
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = last;
    atomic_store(&mailbox->best, count ? heap[0].priority : MAILBOX_EMPTY);
}

rill_call *mailbox_take(struct mailbox *mailbox, bool (*wanted)(rill_call *, const void *),
                        const void *context)
{
    rill_call *call = NULL;
    spin_lock(&mailbox->lock);
    if (mailbox->count && (!wanted || wanted(mailbox->heap[0].call, context))) {
        call = mailbox->heap[0].call;
        remove_first(mailbox);
    }
    spin_unlock(&mailbox->lock);
    return call;
}
