#include "scheduler/submission/deal.h"

#include "base/alloc.h"
#include "scheduler/tasks/halos.h"

#include <string.h>

/* A task with more than this takes long enough for the usual way. */
enum { MOST_LISTED_DATA = 32, MOST_ARG_SIZE = 1024 };

bool deal_takes(const rill_task *task)
{
    bool takes = task->cpu && !task->flags && !task->priority && !task->done && !task->device &&
                 !task->variant && task->n_access <= MOST_LISTED_DATA &&
                 task->arg_size <= MOST_ARG_SIZE;
    for (size_t i = 0; takes && i < task->n_access; i++)
        takes = task->access[i].mode <= RILL_READ_WRITE;
    return takes && !task_names_halo(task);
}

struct use {
    rill_access access;
    uint16_t task;
};

struct edge {
    uint16_t later, earlier;
};

/* What is needed only while a deal is made. */
struct draft {
    struct region region;
    struct use *uses;
    struct edge *edges;
    size_t n_uses, n_edges;
};

static int by_datum_and_task(const void *a, const void *b)
{
    const struct use *x = a, *y = b;
    int order = ORDER_OF((uintptr_t)x->access.data, (uintptr_t)y->access.data);
    return order ? order : ORDER_OF(x->task, y->task);
}

static int by_later_task(const void *a, const void *b)
{
    const struct edge *x = a, *y = b;
    return x->later != y->later ? ORDER_OF(x->later, y->later) : ORDER_OF(y->earlier, x->earlier);
}

static void list_uses(struct draft *draft, const rill_task tasks[], size_t count)
{
    size_t n = 0;
    for (size_t task = 0; task < count; task++)
        for (size_t i = 0; i < tasks[task].n_access; i++)
            draft->uses[n++] = (struct use){tasks[task].access[i], (uint16_t)task};
    qsort(draft->uses, n, sizeof *draft->uses, by_datum_and_task);
    for (const struct use *use = draft->uses; use < draft->uses + n; use++) {
        if (draft->n_uses && !by_datum_and_task(&draft->uses[draft->n_uses - 1], use))
            draft->uses[draft->n_uses - 1].access.mode |= use->access.mode;
        else
            draft->uses[draft->n_uses++] = *use;
    }
}

/* A reader comes after the last writer, and a writer after the readers since, or else that writer.
 */
static void list_edges(struct deal *deal, struct draft *draft)
{
    const struct use *writer = NULL, *readers = NULL;
    for (const struct use *use = draft->uses; use < draft->uses + draft->n_uses; use++) {
        if (use == draft->uses || use[-1].access.data != use->access.data) {
            deal->data[deal->n_data++] = use->access;
            writer = NULL;
            readers = use;
        }
        deal->data[deal->n_data - 1].mode |= use->access.mode;
        bool writes = use->access.mode & RILL_WRITE;
        if (writer && (!writes || readers == use))
            draft->edges[draft->n_edges++] = (struct edge){use->task, writer->task};
        for (; writes && readers < use; readers++)
            draft->edges[draft->n_edges++] = (struct edge){use->task, readers->task};
        if (writes)
            readers = (writer = use) + 1;
    }
    qsort(draft->edges, draft->n_edges, sizeof *draft->edges, by_later_task);
}

static bool assign_slots(struct deal *deal, struct draft *draft, size_t threads)
{
    size_t count = deal->n_tasks, n_levels = 1;
    uint16_t *level = region_zeroed(&draft->region, (3 * count + 1) * sizeof *level);
    if (!level)
        return false;
    uint16_t *by_level = level + count, *ends = by_level + count;
    for (const struct edge *e = draft->edges; e < draft->edges + draft->n_edges; e++) {
        level[e->later] = MAX(level[e->later], level[e->earlier] + 1);
        n_levels = MAX(n_levels, level[e->later] + (size_t)1);
    }
    for (size_t task = 0; task < count; task++) /* a counting sort */
        ends[level[task] + 1]++;
    for (size_t i = 1; i < n_levels; i++)
        ends[i] += ends[i - 1];
    for (size_t task = 0; task < count; task++)
        by_level[ends[level[task]]++] = (uint16_t)task;

    size_t n = deal->n_hands = MAX(MIN(MIN(threads, MOST_HANDS), count / n_levels), 1);
    for (size_t hand = 0; hand < n; hand++) {
        size_t slot = deal->hands[hand].begin = ROUND_UP(deal->n_slots, CACHE_LINE);
        for (size_t i = 0, begin = 0; i < n_levels; begin = ends[i++]) {
            size_t width = ends[i] - begin;
            for (size_t j = CEIL_DIV(width * hand, n); j < CEIL_DIV(width * (hand + 1), n); j++)
                deal->slots[by_level[begin + j]] = (uint16_t)slot++;
        }
        deal->n_slots = deal->hands[hand].end = slot;
    }
    return true;
}

/* `edge` is the first of the task's, and then of the next task's. */
static bool copy_task(struct deal *deal, const struct draft *draft, const rill_task *task,
                      size_t index, const struct edge **edge)
{
    const struct edge *end = *edge;
    while (end < draft->edges + draft->n_edges && end->later == index)
        end++;
    size_t arg_bytes = ROUND_UP(task->arg_size, sizeof(void *)),
           name_size = strlen(task_name(task)) + 1;
    size_t n = task->n_access, most_after = (size_t)(end - *edge), slot = deal->slots[index],
           hand = 0;
    rill_access *access =
        region_take(&deal->region, n * (sizeof *access + sizeof(void *)) + arg_bytes +
                                       most_after * sizeof(uint16_t) + name_size);
    if (!access)
        return false;
    rill_data **listed = (rill_data **)(access + n);
    uint16_t *after = (uint16_t *)((char *)(listed + n) + arg_bytes), n_after = 0;
    for (size_t i = 0; i < n; i++)
        listed[i] = task->access[i].data;
    for (; *edge < end; ++*edge)
        if (!n_after || after[n_after - 1] != deal->slots[(*edge)->earlier])
            after[n_after++] = deal->slots[(*edge)->earlier];
    while (slot >= deal->hands[hand].end)
        hand++;
    deal->tasks[slot] = (struct dealt_task){
        task->cpu,
        memcpy(after + most_after, task_name(task), name_size),
        task->arg_size ? memcpy(listed + n, task->arg, task->arg_size) : task->arg,
        access,
        listed,
        after,
        (uint32_t)task->arg_size,
        0,
        (uint16_t)n,
        n_after,
        (uint16_t)index,
        (uint8_t)hand};
    deal->most_storage =
        MAX(deal->most_storage, arg_bytes + n * (sizeof(struct access) + sizeof(void *)));
    return true;
}

static bool fill(struct deal *deal, struct draft *draft, const rill_task tasks[], size_t threads)
{
    size_t count = deal->n_tasks, most = 1;
    for (size_t i = 0; i < count; i++)
        most += tasks[i].n_access;
    if (!(draft->uses = region_take(&draft->region, most * sizeof *draft->uses)) ||
        !(draft->edges = region_take(&draft->region, 2 * most * sizeof *draft->edges)) ||
        !(deal->data = region_take(&deal->region, most * sizeof *deal->data)) ||
        !(deal->slots = region_take(&deal->region, count * sizeof *deal->slots)))
        return false;
    list_uses(draft, tasks, count);
    list_edges(deal, draft);
    if (!assign_slots(deal, draft, threads))
        return false;
    if (deal->n_hands == 1) /* it will not be used */
        return true;
    if (!(deal->tasks = region_take(&deal->region, deal->n_slots * sizeof *deal->tasks)))
        return false;
    const struct edge *edge = draft->edges;
    for (size_t i = 0; i < count; i++)
        if (!copy_task(deal, draft, &tasks[i], i, &edge))
            return false;
    for (const struct use *use = draft->uses; use < draft->uses + draft->n_uses; use++) {
        struct dealt_task *task = &deal->tasks[deal->slots[use->task]];
        ((rill_access *)task->access)[task->n_access++] = use->access;
    }
    return true;
}

struct deal *deal_new(const rill_task tasks[], size_t count, size_t threads)
{
    struct deal *deal = alloc_zeroed(1, sizeof *deal, "a replay");
    if (!deal)
        return NULL;
    atomic_init(&deal->refs, 1);
    deal->n_tasks = count;
    struct draft draft = {0};
    bool is_filled = fill(deal, &draft, tasks, threads);
    region_free(&draft.region);
    if (!is_filled)
        deal_release(deal);
    return is_filled ? deal : NULL;
}

void deal_release(struct deal *deal)
{
    if (deal && drop_reference(&deal->refs)) {
        region_free(&deal->region);
        free(deal);
    }
}
