#include "scheduler/workers/mailbox.h"

#include "base/alloc.h"

static bool goes_before(const struct letter *a, const struct letter *b)
{
    return a->priority != b->priority ? a->priority > b->priority : a->arrival < b->arrival;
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
    atomic_store(&mailbox->best, mailbox->count ? mailbox->heap->priority : MAILBOX_EMPTY);
}

bool mailbox_post(struct mailbox *mailbox, rill_call *call, int32_t priority)
{
    spin_lock(&mailbox->lock);
    bool room = !array_reserve(&mailbox->heap, &mailbox->capacity, mailbox->count + 1,
                               sizeof *mailbox->heap, "ready tasks");
    if (room) {
        settle(mailbox, mailbox->count++, (struct letter){call, priority, mailbox->arrivals++});
        publish(mailbox);
    }
    spin_unlock(&mailbox->lock);
    return room;
}

rill_call *mailbox_take(struct mailbox *mailbox, size_t reach,
                        bool (*wanted)(rill_call *, const void *), const void *context)
{
    spin_lock(&mailbox->lock);
    const struct letter *heap = mailbox->heap, *chosen = NULL;
    for (size_t i = 0; i < MIN(reach, mailbox->count); i++)
        if ((!chosen || goes_before(&heap[i], chosen)) &&
            (!wanted || wanted(heap[i].call, context)))
            chosen = &heap[i];
    rill_call *call = chosen ? chosen->call : NULL;
    if (chosen) {
        if (chosen != &heap[--mailbox->count])
            settle(mailbox, (size_t)(chosen - heap), heap[mailbox->count]);
        publish(mailbox);
    }
    spin_unlock(&mailbox->lock);
    return call;
}
