/* A task that names a halo reads the tile, and has a reader's turn on each neighbour. Its accesses
 * say how much of each datum it needs, so that only that much is copied. */
#ifndef SCHEDULER_TASKS_HALOS_H
#define SCHEDULER_TASKS_HALOS_H

#include "scheduler/data/tile.h"
#include "scheduler/tasks/call.h"

static inline bool task_names_halo(const rill_task *task)
{
    for (size_t i = 0; i < task->n_access; i++)
        if (task->access[i].data->kind == DATA_HALO)
            return true;
    return false;
}

/* A task's accesses with tiles in place of halos, and then the neighbours. */
struct expansion {
    rill_access *access; /* free() it if it is not `few` */
    size_t count;
    rill_access few[32];
};

rill_status halos_expand(const rill_task *task, struct expansion *expansion);

/* For a call that was made from that list: set each access's `reach`. */
void halos_set_reach(rill_call *call, const rill_task *task);

static inline bool access_is_to_edges(const struct access *access)
{
    return access->reach >= REACH_EDGES;
}

/* A walk over the edges in a call's halos. Start it as {call}. */
struct edges {
    const rill_call *call;
    size_t next;       /* access */
    uint32_t sides;    /* of the reader, that are still to come */
    rill_data *reader; /* the tile whose halo has the edge */
    size_t direction;
    struct tile_edge edge;
};

bool edges_next(struct edges *walk);

#endif
