#include "cluster/tags.h"

#include <search.h>
#include <stdlib.h>

/* Counts that are kept make a message cheaper. These are about 3 MiB, for sends and receives. */
enum { MOST_KEPT = 16384, LEAST_KEPT_FOR_A_PEER = 16 };

struct count {
    struct address key; /* on the channel RELATIVE for sends, and TAGGED for receives */
    uint64_t submitted, departed, ended;
    bool is_dropped_when_idle;
};

bool tags_open(struct tags *tags, int ranks)
{
    int share = MOST_KEPT / ranks;
    tags->most_kept = (size_t)(share > LEAST_KEPT_FOR_A_PEER ? share : LEAST_KEPT_FOR_A_PEER);
    return (tags->kept = calloc((size_t)ranks, sizeof *tags->kept));
}

void tags_close(struct tags *tags)
{
    for (size_t i = 0; i < 1 << TAG_TREE_BITS; i++)
        tdestroy(tags->trees[i], free);
    free(tags->kept);
}

static void **tree_of(struct tags *tags, const struct address *key)
{
    return &tags->trees[address_hash(key) >> (64 - TAG_TREE_BITS)];
}

static struct address key_of(const struct address *address, bool sends)
{
    return (struct address){address->peer, sends ? RELATIVE : TAGGED, address->tag};
}

static struct count *find(struct tags *tags, struct address key)
{
    struct count **found = tfind(&key, tree_of(tags, &key), address_order);
    return found ? *found : NULL;
}

static struct count *add(struct tags *tags, struct address key, bool keeps)
{
    struct count *count = malloc(sizeof *count);
    if (count)
        *count = (struct count){key};
    if (!count || !tsearch(count, tree_of(tags, &key), address_order)) {
        free(count);
        return NULL;
    }
    if (key.channel == RELATIVE && !keeps)
        count->is_dropped_when_idle = tags->kept[key.peer]++ >= tags->most_kept;
    return count;
}

static void drop(struct tags *tags, struct count *count)
{
    tags->latest[count->key.channel == RELATIVE] = NULL;
    tdelete(count, tree_of(tags, &count->key), address_order);
    free(count);
}

bool tags_number(struct tags *tags, struct address *address, bool sends, bool keeps)
{
    lock_take(&tags->lock);
    struct count *count = tags->latest[sends];
    if (!count || count->key.tag != address->tag || count->key.peer != address->peer) {
        struct address key = key_of(address, sends);
        count = find(tags, key);
        count = tags->latest[sends] = count ? count : add(tags, key, keeps);
    }
    if (count) {
        address->sequence = count->submitted++;
        address->channel = count->is_dropped_when_idle ? RELATIVE : TAGGED;
    }
    lock_release(&tags->lock);
    return count;
}

uint64_t tags_relative(struct tags *tags, const struct address *address, bool departs)
{
    lock_take(&tags->lock);
    struct count *count = find(tags, key_of(address, true));
    uint64_t number = address->sequence - count->departed;
    count->departed += departs;
    lock_release(&tags->lock);
    return number;
}

void tags_end_send(struct tags *tags, const struct address *address)
{
    lock_take(&tags->lock);
    struct count *count = find(tags, key_of(address, true));
    if (++count->ended == count->submitted)
        drop(tags, count);
    lock_release(&tags->lock);
}

bool tags_end_receives(struct tags *tags, const struct address *address, uint64_t matched)
{
    lock_take(&tags->lock);
    struct count *count = find(tags, key_of(address, false));
    bool ends = !count || count->submitted <= matched;
    if (count && ends)
        drop(tags, count);
    lock_release(&tags->lock);
    return ends;
}
