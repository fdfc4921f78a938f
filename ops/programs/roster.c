#include "base/alloc.h"
#include "ops/programs/program.h"

static void end_roster(struct detail *detail)
{
    struct roster *roster = (struct roster *)detail;
    rill_data_release(roster->turn);
    pthread_mutex_destroy(&roster->lock);
}

struct roster *roster_new(rill_runtime *rt)
{
    struct roster *roster = detail_new(sizeof *roster);
    if (!roster)
        return NULL;
    roster->detail.clean_up = end_roster;
    pthread_mutex_init(&roster->lock, NULL);
    if ((roster->turn = bridge_datum_new(rt, 0, "rill_program_new", NULL, NULL)))
        return roster;
    detail_release(&roster->detail);
    return NULL;
}

/* Members may leave meanwhile, so it has references to their plans. */
rill_status roster_compile(struct routine *routine, struct graph *graph, struct compiling how)
{
    struct roster *roster = routine->roster;
    struct plan **others = NULL;
    size_t capacity = 0, n = 0;
    rill_status status = RILL_OK;
    pthread_mutex_lock(&roster->lock);
    for (const struct routine *each = roster->members; !status && each; each = each->next_member)
        if (!(status = array_reserve(&others, &capacity, n + 1, sizeof(void *), "a plan")))
            others[n++] = plan_retain(each->plan);
    pthread_mutex_unlock(&roster->lock);
    how.others = others;
    how.n_others = n;
    if (!status && !(routine->plan = plan_compile(graph, &how)))
        status = last_error()->status;
    while (n > 0)
        plan_release(others[--n]);
    free(others);
    if (!routine->plan)
        return status;
    pthread_mutex_lock(&roster->lock);
    routine->next_member = roster->members;
    roster->members = routine;
    pthread_mutex_unlock(&roster->lock);
    return RILL_OK;
}

void roster_leave(struct routine *routine)
{
    struct roster *roster = routine->roster;
    pthread_mutex_lock(&roster->lock);
    struct routine **link = &roster->members;
    while (*link && *link != routine)
        link = &(*link)->next_member;
    if (*link)
        *link = routine->next_member;
    pthread_mutex_unlock(&roster->lock);
    detail_release(&roster->detail);
}
