#include "kernels/cpu/fourier/cache.h"

#include "base/alloc.h"
#include "kernels/cpu/fourier/bluestein.h"

#include <pthread.h>

struct entry {
    struct fft_plan plan;
    size_t references; /* the cache has one while it lists the entry; under its lock */
    struct entry *previous, *next;
};

struct fft_cache {
    pthread_mutex_t lock;
    struct entry *recent; /* the one that was used last is first */
};

struct fft_cache *fft_cache_new(void)
{
    struct fft_cache *cache = alloc_zeroed(1, sizeof *cache, "the CPU backend");
    if (cache)
        *cache = (struct fft_cache){PTHREAD_MUTEX_INITIALIZER};
    return cache;
}

static void free_entries(struct entry *list)
{
    for (struct entry *next; list; list = next) {
        next = list->next;
        fft_plan_clear(&list->plan);
        free(list);
    }
}

void fft_cache_free(struct fft_cache *cache)
{
    if (cache)
        free_entries(cache->recent);
    free(cache);
}

static struct entry *make_entry(const struct cpu *cpu, const struct fft_problem *problem)
{
    struct entry *entry = alloc_zeroed(1, sizeof *entry, "a transform's plan");
    if (entry && (fft_plan_init(&entry->plan, problem) ||
                  (entry->plan.chirp && fft_fill_chirp(cpu, &entry->plan)))) {
        free_entries(entry);
        return NULL;
    }
    return entry;
}

/* ---- Under the lock. Entries that nothing refers to are listed as `dead`, and freed after it.
 * ---- */

static bool is_same(const struct fft_problem *a, const struct fft_problem *b)
{
    return a->length == b->length && a->dtype == b->dtype && a->per_lane == b->per_lane &&
           a->is_real == b->is_real && a->is_inverse == b->is_inverse;
}

static struct entry *take(struct fft_cache *cache, const struct fft_problem *problem)
{
    struct entry *entry = cache->recent;
    while (entry && !is_same(&entry->plan.problem, problem))
        entry = entry->next;
    if (entry) {
        entry->references++;
        LIST_UNLINK(cache->recent, entry);
        LIST_PUSH(cache->recent, entry);
    }
    return entry;
}

static void drop(struct entry *entry, struct entry **dead)
{
    if (--entry->references == 0)
        LIST_PUSH(*dead, entry);
}

/* The most recent plans that fit are kept. */
static void add(struct fft_cache *cache, struct entry *entry, struct entry **dead)
{
    entry->references = 2;
    LIST_PUSH(cache->recent, entry);
    size_t count = 0, bytes = 0;
    for (struct entry *it = entry, *next; it; it = next) {
        next = it->next;
        if (count < MOST_FFT_PLANS && it->plan.bytes <= MOST_FFT_PLAN_BYTES - bytes) {
            count++;
            bytes += it->plan.bytes;
        } else {
            LIST_UNLINK(cache->recent, it);
            drop(it, dead);
        }
    }
}

/* ---- Using plans ---- */

const struct fft_plan *fft_plan_acquire(const struct cpu *cpu, const struct fft_problem *problem)
{
    struct fft_cache *cache = cpu->fft_plans;
    pthread_mutex_lock(&cache->lock);
    struct entry *found = take(cache, problem), *dead = NULL;
    pthread_mutex_unlock(&cache->lock);
    if (found)
        return &found->plan;

    struct entry *made = make_entry(cpu, problem);
    if (!made)
        return NULL;
    pthread_mutex_lock(&cache->lock);
    found = take(cache, problem);
    if (!found)
        add(cache, made, &dead);
    pthread_mutex_unlock(&cache->lock);
    free_entries(found ? made : dead);
    return found ? &found->plan : &made->plan;
}

void fft_plan_release(const struct cpu *cpu, const struct fft_plan *plan)
{
    struct entry *dead = NULL;
    pthread_mutex_lock(&cpu->fft_plans->lock);
    drop((struct entry *)plan, &dead);
    pthread_mutex_unlock(&cpu->fft_plans->lock);
    free_entries(dead);
}
