#include "scheduler/tasks/halos.h"

#include "base/alloc.h"

static const struct tile *halo_of(const rill_access *access)
{
    return access->data->kind == DATA_HALO ? access->data->tile : NULL;
}

rill_status halos_expand(const rill_task *task, struct expansion *expansion)
{
    size_t total = task->n_access, count = task->n_access;
    for (size_t i = 0; i < task->n_access; i++) {
        const struct tile *tile = halo_of(&task->access[i]);
        if (tile && task->access[i].mode != RILL_READ)
            return rill_fail(RILL_ERR_INVALID,
                             "access %zu: %s can only be read; to write the tile, name that too", i,
                             DATA_TEXT(task->access[i].data));
        total += tile ? (size_t)__builtin_popcount(tile->sides) : 0;
    }
    if (total > MAX_ACCESSES)
        return rill_fail(RILL_ERR_LIMIT, "with its halos it has %zu accesses; the limit is %zu",
                         total, MAX_ACCESSES);
    rill_access *access = expansion->access = total <= COUNT_OF(expansion->few)
                                                  ? expansion->few
                                                  : alloc_zeroed(total, sizeof *access, "a task");
    for (size_t i = 0; access && i < task->n_access; i++) {
        const struct tile *tile = halo_of(&task->access[i]);
        access[i] = tile ? (rill_access){tile->info.data, RILL_READ} : task->access[i];
        for (uint32_t sides = tile ? tile->sides : 0; sides; sides &= sides - 1)
            access[count++] = (rill_access){tile->neighbours[__builtin_ctz(sides)], RILL_READ};
    }
    expansion->count = count;
    return access ? RILL_OK : RILL_ERR_MEMORY;
}

void halos_set_reach(rill_call *call, const rill_task *task)
{
    for (size_t i = 0; i < call->n_access; i++)
        call->access[i].reach = REACH_EDGES;
    for (size_t i = 0; i < task->n_access; i++) {
        const struct tile *tile = halo_of(&task->access[i]);
        struct access *access = call_access(call, tile ? tile->info.data : task->access[i].data);
        access->reach = tile || access->reach == REACH_HALO ? REACH_HALO : REACH_WHOLE;
    }
}

bool edges_next(struct edges *walk)
{
    while (!walk->sides && walk->next < walk->call->n_access) {
        const struct access *access = &walk->call->access[walk->next++];
        walk->reader = access->data;
        walk->sides = access->reach == REACH_HALO ? access->data->tile->sides : 0;
    }
    if (!walk->sides)
        return false;
    walk->direction = (size_t)__builtin_ctz(walk->sides);
    walk->sides &= walk->sides - 1;
    walk->edge = tile_edge(walk->reader->tile, walk->direction);
    return true;
}
