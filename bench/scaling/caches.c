/* The simulator's memory. Each core has a cache that never fills, so only sharing causes a miss.
 * The large buffers that Rill maps are never cached, and each of their pages lies on a node. */
#include "bench/scaling/simulator.h"

#include <err.h>
#include <hwloc.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
 */

enum { LINE = 64, TABLE_BITS = 21, PAGE = 4096 };

/* ---- Cache lines ---- */

static struct line {
    const void *address;
    uint64_t holders[(MOST_THREADS + 63) / 64];
    double free_at;
    bool is_watched;
} lines[1 << TABLE_BITS];

static struct line *line_at(const void *address)
{
    static size_t used;
    const void *start = (const char *)address - (uintptr_t)address % LINE;
    size_t i = (uintptr_t)start * 0x9e3779b97f4a7c15 >> (64 - TABLE_BITS);
    while (lines[i].address && lines[i].address != start)
        i = (i + 1) % (1 << TABLE_BITS);
    if (!lines[i].address && ++used > (3 << TABLE_BITS) / 4)
        errx(1, "the simulator has no room for more cache lines");
    lines[i].address = start;
    return &lines[i];
}

/* Returns whether it missed. */
static bool access_line(struct line *line, bool writes)
{
    uint64_t *ours = &line->holders[me->number / 64], bit = UINT64_C(1) << me->number % 64;
    bool is_held = *ours & bit, is_shared = false;
    *ours &= ~bit;
    for (size_t i = 0; i < sizeof line->holders / sizeof *ours; i++)
        is_shared |= line->holders[i] != 0;
    bool misses = is_shared && (writes || !is_held);
    spend(ACCESS_TIME);
    if (misses) {
        double start = fmax(me->now, fmin(line->free_at, me->now + MOST_THREADS * TRANSFER_TIME));
        line->free_at = writes ? start + TRANSFER_TIME : line->free_at;
        me->now = start + MISS_TIME;
        counts.misses++;
        counts.shared_writes += writes;
    }
    if (writes)
        memset(line->holders, 0, sizeof line->holders);
    *ours |= bit;
    if (writes && line->is_watched) {
        line->is_watched = false;
        alert_watchers(line->address);
    }
    return misses;
}

void touch(const void *address, bool writes)
{
    access_line(line_at(address), writes);
    me->rereads = writes ? 0 : me->rereads;
}

/* ---- Large buffers ---- */

#define SPACE ((size_t)1 << 36)

static char *space;
static size_t space_used;
static uint8_t nodes[SPACE / PAGE]; /* each page's, plus 1 */

void *__wrap_mmap(void *address, size_t length, int protection, int flags, int file, off_t offset)
{
    void *__real_mmap(void *, size_t, int, int, int, off_t);
    if (flags != (MAP_PRIVATE | MAP_ANONYMOUS))
        return __real_mmap(address, length, protection, flags, file, offset);
    if (!space)
        space = __real_mmap(NULL, SPACE, PROT_NONE, flags | MAP_NORESERVE, -1, 0);
    if (space == MAP_FAILED || length > SPACE - space_used - PAGE)
        errx(1, "the simulator has no room for more buffers");
    address = space + space_used;
    space_used += (length + PAGE - 1) / PAGE * PAGE;
    return __real_mmap(address, length, protection, flags | MAP_FIXED, file, offset);
}

/* The addresses stay reserved, or other memory would count as a large buffer. */
int __wrap_munmap(void *address, size_t length)
{
    int __real_munmap(void *, size_t);
    return (uintptr_t)address - (uintptr_t)space < space_used
               ? madvise(address, length, MADV_DONTNEED)
               : __real_munmap(address, length);
}

int __wrap_hwloc_set_area_membind(hwloc_topology_t machine, const void *address, size_t length,
                                  hwloc_const_bitmap_t set, hwloc_membind_policy_t policy,
                                  int flags)
{
    (void)policy, (void)flags;
    hwloc_obj_t node =
        hwloc_get_numanode_obj_by_os_index(machine, (unsigned)hwloc_bitmap_first(set));
    memset(&nodes[((const char *)address - space) / PAGE], (int)node->logical_index + 1,
           (length + PAGE - 1) / PAGE);
    return 0;
}

static void access_bytes(const void *address, size_t bytes, bool writes)
{
    size_t offset = (uintptr_t)address - (uintptr_t)space;
    if (offset >= space_used) {
        for (size_t at = 0; at < bytes; at += LINE - ((uintptr_t)address + at) % LINE)
            access_line(line_at((const char *)address + at), writes);
        return;
    }
    uint8_t *node = &nodes[offset / PAGE];
    if (!*node) /* the first touch */
        *node = (uint8_t)(me->node + 1);
    bool is_local = *node == me->node + 1;
    spend((double)bytes * BYTE_TIME * (is_local ? 1 : 2));
    *(is_local ? &counts.local_bytes : &counts.remote_bytes) += writes ? 0 : bytes;
}

/* ---- The compiler's hooks. Threads can only tell their order at atomics, so they switch there.
 * ---- */

static void before_load(const void *address)
{
    enum { SPINNING = 4 };
    take_turns();
    struct line *line = line_at(address);
    me->rereads = address == me->last_read ? me->rereads + 1 : 0;
    me->last_read = address;
    if (me->rereads > SPINNING && line->holders[me->number / 64] >> me->number % 64 & 1) {
        line->is_watched = true;
        watch(line->address);
    }
    access_line(line, false);
}

static void before_change(const void *address, bool is_locked)
{
    take_turns();
    touch(address, true);
    spend(is_locked ? ATOMIC_TIME : 0);
}

void __tsan_init(void) {}

void __tsan_read_range(const void *address, size_t bytes)
{
    access_bytes(address, bytes, false);
}

void __tsan_write_range(const void *address, size_t bytes)
{
    access_bytes(address, bytes, true);
}

#define PLAIN(bytes)                              \
    void __tsan_read##bytes(const void *address)  \
    {                                             \
        access_bytes(address, bytes, false);      \
    }                                             \
    void __tsan_write##bytes(const void *address) \
    {                                             \
        access_bytes(address, bytes, true);       \
    }
PLAIN(1);
PLAIN(2);
PLAIN(4);
PLAIN(8);
PLAIN(16);

/* A spin lock is the only exchange that just acquires. */
#define UPDATE(bits, name, result)                                                        \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *at, uint##bits##_t value, \
                                                int order)                                \
    {                                                                                     \
        before_change(at, true);                                                          \
        counts.locks += order == memory_order_acquire;                                    \
        uint##bits##_t old = *at;                                                         \
        *at = (uint##bits##_t)(result);                                                   \
        return old;                                                                       \
    }
#define COMPARE(bits, name)                                                        \
    int __tsan_atomic##bits##_##name(uint##bits##_t *at, uint##bits##_t *expected, \
                                     uint##bits##_t value)                         \
    {                                                                              \
        before_change(at, true);                                                   \
        bool is_equal = *at == *expected;                                          \
        *(is_equal ? at : expected) = is_equal ? value : *at;                      \
        return is_equal;                                                           \
    }
#define ATOMIC(bits)                                                                      \
    uint##bits##_t __tsan_atomic##bits##_load(const uint##bits##_t *at)                   \
    {                                                                                     \
        before_load(at);                                                                  \
        return *at;                                                                       \
    }                                                                                     \
    void __tsan_atomic##bits##_store(uint##bits##_t *at, uint##bits##_t value, int order) \
    {                                                                                     \
        before_change(at, order == memory_order_seq_cst);                                 \
        *at = value;                                                                      \
    }                                                                                     \
    UPDATE(bits, exchange, value);                                                        \
    UPDATE(bits, fetch_add, old + value);                                                 \
    UPDATE(bits, fetch_sub, old - value);                                                 \
    UPDATE(bits, fetch_and, (old & value));                                               \
    UPDATE(bits, fetch_or, old | value);                                                  \
    COMPARE(bits, compare_exchange_strong);                                               \
    COMPARE(bits, compare_exchange_weak)
ATOMIC(8);
ATOMIC(16);
ATOMIC(32);
ATOMIC(64);

/* Stacks that grow tell ThreadSanitizer of themselves. */
void *__tsan_get_current_fiber(void)
{
    return NULL;
}
void *__tsan_create_fiber(void)
{
    return NULL;
}
void __tsan_switch_to_fiber(void) {}
void __tsan_destroy_fiber(void) {}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */
