#include "scheduler/topology/set.h"

static bool visit_range(const struct worker_set *set, size_t begin, size_t end, set_visit_fn *visit,
                        void *context)
{
    while (begin < end) {
        uint64_t bits = atomic_load(&set[begin / 64].bits) >> begin % 64;
        if (!bits) {
            begin = begin / 64 * 64 + 64;
            continue;
        }
        begin += (size_t)__builtin_ctzll(bits);
        if (begin < end && visit(begin++, context))
            return true;
    }
    return false;
}

/* Each range is gone round from a point that depends on `from`, so that searchers spread out. */
bool set_search(const struct worker_set *set, const struct topology *topology, size_t from,
                enum distance least, enum distance most, set_visit_fn *visit, void *context)
{
    const struct place *place = &topology->places[from];
    struct worker_range inner = {(uint16_t)from, (uint16_t)(from + 1)};
    for (enum distance distance = SAME_CORE; distance <= MIN(most, SAME_DOMAIN); distance++) {
        struct worker_range outer = place->within[distance];
        if (distance >= least && (visit_range(set, inner.end, outer.end, visit, context) ||
                                  visit_range(set, outer.begin, inner.begin, visit, context)))
            return true;
        inner = outer;
    }
    for (size_t i = 0; most == ELSEWHERE && i + 1 < topology->n_domains; i++) {
        struct worker_range other =
            topology->domains[topology->domains[place->domain].others[i]].workers;
        size_t start = other.begin + (from - inner.begin) % (size_t)(other.end - other.begin);
        if (visit_range(set, start, other.end, visit, context) ||
            visit_range(set, other.begin, start, visit, context))
            return true;
    }
    return false;
}
