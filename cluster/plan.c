#include "cluster/plan.h"

#include <stdlib.h>

/* Below this, exchanging all of an all-reduce at each level beats halving it, which takes twice the
 * steps. */
enum { WORTH_HALVING = 64 << 10 };

/* Steps are numbered by their phase, their level in it, and whether they belong to the agreement.
 */
enum phase { FOLDING, HALVING, DOUBLING, UNFOLDING, SPREADING, PHASES };

struct planner {
    struct plan *plan;
    int rank, ranks;
    size_t size; /* of a rank's part */
    char *in, *out;
    bool agrees;

    /* The first ranks fold in pairs, to leave a power of two: the members. */
    int members, pairs, member;
    size_t element; /* of an all-reduce */
};

static const struct piece nothing = {NOBODY};

static struct step *add(struct planner *p, enum phase phase, int level, struct piece out,
                        struct piece in)
{
    struct step *step = &p->plan->steps[p->plan->count++];
    int number = (PHASES * !p->agrees + (int)phase) * MOST_LEVELS + level;
    *step = (struct step){(uint32_t)number, p->agrees, out, in};
    return step;
}

static void add_copy(struct planner *p, char *into, const char *from)
{
    if (into != from && p->size)
        p->plan->steps[p->plan->count++] =
            (struct step){.out = nothing, .in = nothing, .into = into, from, .size = p->size};
}

static char *scratch(struct planner *p, size_t size)
{
    struct plan *plan = p->plan;
    if (!plan->scratch)
        plan->scratch = size <= sizeof plan->little_scratch ? plan->little_scratch : malloc(size);
    return plan->scratch;
}

/* ---- Broadcast and scatter: whoever holds a range of ranks hands half of it on. ---- */

static bool spread(struct planner *p, int root, bool scatters)
{
    char *held = p->rank == root ? p->in : p->out;
    int low = 0, high = p->ranks, holder = root, first_held = 0;
    for (int level = 0; high - low > 1; level++) {
        int middle = low + (high - low) / 2;
        int heir = holder < middle ? middle : low, end = holder < middle ? high : middle;
        size_t size = scatters ? (size_t)(end - heir) * p->size : p->size;
        if (p->rank == heir) {
            first_held = heir;
            if (size > p->size && !(held = scratch(p, size)))
                return false;
            add(p, SPREADING, level, nothing, (struct piece){holder, held, size});
        } else if (p->rank == holder) {
            size_t offset = scatters ? (size_t)(heir - first_held) * p->size : 0;
            add(p, SPREADING, level, (struct piece){heir, held + offset, size}, nothing);
        }
        holder = p->rank >= heir && p->rank < end ? heir : holder;
        *(p->rank < middle ? &high : &low) = middle;
    }
    add_copy(p, p->out, held + (scatters ? (size_t)(p->rank - first_held) * p->size : 0));
    return true;
}

/* ---- All-gather and all-reduce ---- */

static int rank_of(const struct planner *p, int member)
{
    return member + (member < p->pairs ? member : p->pairs);
}

/* Where a member's segment of the result starts. */
static size_t edge(const struct planner *p, int member)
{
    if (!p->element)
        return (size_t)rank_of(p, member) * p->size;
    if (member == 0 || member == p->members) /* all that a small one needs, with no division */
        return member ? p->size : 0;
    size_t count = p->size / p->element, m = (size_t)member, rest = count % (size_t)p->members;
    return (count / (size_t)p->members * m + (m < rest ? m : rest)) * p->element;
}

/* The segments of the `width` members around one, on their way to or from `partner`. */
static struct piece segments(const struct planner *p, int partner, char *base, int around,
                             int width)
{
    size_t begin = edge(p, around & -width), end = edge(p, (around & -width) + width);
    return (struct piece){rank_of(p, partner), base + begin, end - begin};
}

static void double_up(struct planner *p)
{
    for (int level = 0, width = 1; width < p->members; level++, width *= 2) {
        int partner = p->member ^ width;
        add(p, DOUBLING, level, segments(p, partner, p->out, p->member, width),
            segments(p, partner, p->out, partner, width));
    }
}

static bool is_paired(const struct planner *p)
{
    return p->rank < 2 * p->pairs;
}

/* The odd one of a pair gives its part to the even one, and waits for the result. */
static bool sits_out(struct planner *p)
{
    if (!is_paired(p) || p->rank % 2 == 0)
        return false;
    add(p, FOLDING, 0, (struct piece){p->rank - 1, p->in, p->size}, nothing);
    add(p, UNFOLDING, 0, nothing, (struct piece){p->rank - 1, p->out, edge(p, p->members)});
    return true;
}

static void unfold(struct planner *p)
{
    if (is_paired(p))
        add(p, UNFOLDING, 0, (struct piece){p->rank + 1, p->out, edge(p, p->members)}, nothing);
}

static void gather(struct planner *p)
{
    char *own = p->out + (size_t)p->rank * p->size;
    if (sits_out(p))
        return;
    add_copy(p, own, p->in);
    if (is_paired(p))
        add(p, FOLDING, 0, nothing, (struct piece){p->rank + 1, own + p->size, p->size});
    double_up(p);
    unfold(p);
}

/* `kept` is in `p->in`, which from then on is the result so far. The lower rank's operand comes
 * first, so that two ranks that combine the same elements get the same bits. */
static bool reduce_with(struct planner *p, enum phase phase, int level, struct piece given,
                        struct piece kept)
{
    if (!p->size)
        return add(p, phase, level, given, kept);
    char *own = kept.bytes, *into = p->out + (own - p->in);
    if (!(kept.bytes = p->in == p->out ? scratch(p, kept.size) : into))
        return false;
    struct step *step = add(p, phase, level, given, kept);
    step->into = into;
    step->first = p->rank < kept.peer ? own : kept.bytes;
    step->second = p->rank < kept.peer ? kept.bytes : own;
    step->size = kept.size;
    p->in = p->out;
    return true;
}

static bool reduce(struct planner *p)
{
    bool halves = p->size >= WORTH_HALVING;
    if (sits_out(p))
        return true;
    if (is_paired(p) &&
        !reduce_with(p, FOLDING, 0, nothing, (struct piece){p->rank + 1, p->in, p->size}))
        return false;
    for (int level = 0, width = p->members / 2; width > 0; level++, width /= 2) {
        int partner = p->member ^ width, span = halves ? width : p->members;
        if (!reduce_with(p, HALVING, level, segments(p, partner, p->in, partner, span),
                         segments(p, partner, p->in, p->member, span)))
            return false;
    }
    add_copy(p, p->out, p->in);
    if (halves)
        double_up(p);
    unfold(p);
    return true;
}

static struct planner planner_for(struct plan *plan, const rill_mpi *mpi)
{
    static char empty[1]; /* for an empty buffer that is NULL */
    struct planner p = {plan, mpi->rank, mpi->size, .in = empty, .out = empty, .members = 1};
    while (p.members <= p.ranks / 2)
        p.members *= 2;
    p.pairs = p.ranks - p.members;
    p.member = is_paired(&p) ? p.rank / 2 : p.rank - p.pairs;
    return p;
}

void plan_agreement(struct plan *plan, const rill_mpi *mpi)
{
    struct planner p = planner_for(plan, mpi);
    p.agrees = true;
    reduce(&p);
}

bool plan_make(struct plan *plan, const struct exchange *x, const void *in, void *out)
{
    struct planner p = planner_for(plan, x->mpi);
    p.size = x->transfer.size;
    p.in = in ? (char *)in : p.in;
    p.out = out ? out : p.out;
    p.element = x->verb == ALL_REDUCE ? rill_dtype_size(x->dtype) : 0;
    p.agrees = x->verb == ALL_REDUCE && p.size < WORTH_HALVING;
    size_t levels = 1 + (size_t)__builtin_ctz((unsigned)p.members);
    size_t most = p.agrees ? levels + 1 : 3 * levels + 3;
    plan->steps = most <= FEW_STEPS ? plan->few_steps : malloc(most * sizeof *plan->steps);
    plan->count = 0;
    plan->scratch = NULL;
    if (!plan->steps)
        return false;
    if (!p.agrees)
        plan_agreement(plan, x->mpi);
    if (x->verb == BROADCAST || x->verb == SCATTER)
        return spread(&p, x->transfer.address.peer, x->verb == SCATTER);
    if (x->verb == ALL_GATHER)
        gather(&p);
    return x->verb == ALL_GATHER || reduce(&p);
}

void plan_free(struct plan *plan)
{
    if (plan->steps != plan->few_steps)
        free(plan->steps);
    if (plan->scratch != plan->little_scratch)
        free(plan->scratch);
}
