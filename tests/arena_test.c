/* The memory planner, on seeded lifetimes and sizes. */
#include "graph/bridge/bridge.h"
#include "graph/plan.h"
#include "tests/test.h"

/* Step `i` writes buffer `i`, and reads some earlier ones. */
static struct plan plan;
enum { MOST_READS = 4 };

static void begin(uint32_t n)
{
    region_free(&plan.region);
    plan = (struct plan){.rt = rt};
    plan.buffers = region_zeroed(&plan.region, (n + 1) * sizeof *plan.buffers);
    plan.steps = region_zeroed(&plan.region, n * sizeof *plan.steps);
}

static void reads(uint32_t buffer)
{
    struct step *step = &plan.steps[plan.n_steps - 1];
    step->buffers[step->n_buffers++] = buffer;
}

static uint32_t writes(size_t bytes)
{
    uint32_t *buffers = region_take(&plan.region, (1 + MOST_READS) * sizeof *buffers);
    plan.steps[plan.n_steps++] =
        (struct step){.device = bridge_host(rt), .n_results = 1, .buffers = buffers};
    plan.buffers[plan.n_buffers] = (struct plan_buffer){bytes, .role = BUFFER_TEMPORARY};
    reads(plan.n_buffers);
    return plan.n_buffers++;
}

/* Finds the lifetimes for itself. Returns the arena's size over the most that is live at once. */
static double place_and_check(uint64_t seed)
{
    uint32_t n = plan.n_buffers, *last = region_zeroed(&plan.region, n * sizeof *last);
    for (uint32_t at = 0; at < n; at++)
        for (size_t i = 0; i < plan.steps[at].n_buffers; i++)
            last[plan.steps[at].buffers[i]] = at;
    OK(plan_arena(&plan));
    size_t least = 0;
    for (uint32_t at = 0; at < n; at++) {
        const struct plan_buffer *b = &plan.buffers[at];
        EXPECT(b->role == BUFFER_IN_ARENA && b->offset % CACHE_LINE == 0 &&
               b->offset + b->bytes <= plan.arena_bytes);
        size_t live = ROUND_UP(b->bytes, CACHE_LINE);
        for (const struct plan_buffer *a = plan.buffers; a < b; a++) {
            if (last[a - plan.buffers] < at)
                continue;
            live += ROUND_UP(a->bytes, CACHE_LINE);
            EXPECT_THAT(a->offset + a->bytes <= b->offset || b->offset + b->bytes <= a->offset,
                        "seed %lu: buffers %td and %u overlap", (unsigned long)seed,
                        a - plan.buffers, at);
        }
        least = MAX(least, live);
    }
    EXPECT_EQ(plan.least_arena_bytes, least);
    return (double)plan.arena_bytes / (double)least;
}

TEST(buffers_that_are_live_together_never_overlap)
{
    start(RILL_OPTIONS(.workers = 1));
    for (uint64_t seed = 0; seed < (test_full ? 20000 : 100); seed++) {
        uint64_t state = seed;
        uint32_t n = 1 + (uint32_t)random_below(&state, seed % 50 ? 130 : 3000);
        size_t reach = 1 + random_below(&state, n), scales = 1 + random_below(&state, 30);
        begin(n);
        for (uint32_t at = 0; at < n; at++) {
            writes(1 + random_below(&state, (size_t)64 << random_below(&state, scales)));
            for (size_t i = at ? random_below(&state, MOST_READS) : 0; i > 0; i--)
                reads(at - 1 - (uint32_t)random_below(&state, MIN(at, reach)));
        }
        place_and_check(seed);
    }
    region_free(&plan.region);
}

enum { LAYERS = 200 };

/* Sizes in blocks of eight, as networks have them; or else each layer's is different. */
static size_t layer_size(uint64_t *state, bool is_regular, uint32_t at, size_t *block)
{
    if (at % 8 == 0)
        *block = (size_t)4096 << random_below(state, 4);
    return is_regular ? *block << random_below(state, 3) : 1024 + random_below(state, 1 << 17);
}

enum { PLAIN, RESIDUAL, LONG_SKIPS, U_SHAPED, N_CHAINS };

static void write_chain(int kind, bool is_regular, uint64_t state)
{
    size_t block = 0;
    begin(LAYERS);
    for (uint32_t at = 0; at < LAYERS; at++) {
        writes(layer_size(&state, is_regular, at, &block));
        if (at > 0)
            reads(at - 1);
        if (kind == RESIDUAL && at > 0 && at % 4 == 0)
            reads(at - 4);
        if (kind == LONG_SKIPS && at > 0 && random_below(&state, 3) == 0)
            reads(at - 1 - (uint32_t)random_below(&state, MIN(at, 30)));
        if (kind == U_SHAPED && at >= LAYERS / 2 && at % 5 == 0)
            reads(LAYERS - 1 - at);
    }
}

TEST_EACH(the_arena_of_200_layers_is_near_the_least_that_their_lifetimes_allow, 2 * N_CHAINS,
          ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 1));
    enum { SEEDS = 40 };
    double sum = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        write_chain(variant / 2, variant % 2, seed);
        double ratio = place_and_check(seed);
        EXPECT_THAT(ratio <= 1.2, "seed %lu takes %.3f times the least", (unsigned long)seed,
                    ratio);
        sum += ratio;
    }
    EXPECT_THAT(sum / SEEDS <= 1.05, "the mean is %.3f times the least", sum / SEEDS);
    region_free(&plan.region);
}

TEST(only_the_hosts_temporaries_go_in_the_arena)
{
    start(RILL_OPTIONS(.workers = 1));
    begin(6);
    uint32_t empty = writes(0), huge = writes(PTRDIFF_MAX / 2), output = writes(8), own = writes(8);
    plan.buffers[output].role = BUFFER_OUTPUT;
    uint32_t shared = writes(8), remote = writes(8);
    reads(shared);
    plan.steps[remote].device = rill_device_find(rt, "test:0");
    OK(plan_arena(&plan));
    EXPECT(plan.buffers[own].role == BUFFER_IN_ARENA && plan.arena_bytes == CACHE_LINE);
    EXPECT_EQ(plan.buffers[output].role, BUFFER_OUTPUT);
    const uint32_t apart[] = {empty, huge, shared, remote};
    for (size_t i = 0; i < COUNT_OF(apart); i++)
        EXPECT_EQ(plan.buffers[apart[i]].role, BUFFER_TEMPORARY);
    region_free(&plan.region);
}
