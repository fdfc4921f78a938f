/* Numbering the messages of each tag, in bounded memory.
 *
 * The Nth send with a tag matches the Nth receive, so both ranks count. The counts of the first
 * tags that a rank sends with are kept for good. Those of any others are dropped whenever none of
 * their messages is on its way, and then start again from 0, at different times on the two ranks.
 *
 * So such a message travels on the channel RELATIVE, with its number less the count of those sent
 * before it. Headers arrive in order, so the receiver adds the count of those that it has heard,
 * which it keeps in a tally (backlog.h), and gets the number by its own count.
 *
 * These calls serve any thread.
 */
#ifndef CLUSTER_TAGS_H
#define CLUSTER_TAGS_H

#include "cluster/lock.h"
#include "cluster/transfer.h"

enum { TAG_TREE_BITS = 11 };

struct tags {
    struct lock lock;
    size_t *kept, most_kept; /* for each peer */
    struct count *latest[2]; /* of a receive and of a send, which a loop will ask for again */
    void *trees[1 << TAG_TREE_BITS]; /* a hash table of search trees */
};

/* False without memory. Close it after a failure too. */
bool tags_open(struct tags *tags, int ranks);
void tags_close(struct tags *tags);

/* Give an address on the channel TAGGED its sequence, and a send's perhaps the channel RELATIVE.
 * With `keeps`, a new tag's count is kept however many there are. False without memory. */
bool tags_number(struct tags *tags, struct address *address, bool sends, bool keeps);

/* For a send on the channel RELATIVE: its number as a header has it now. With `departs`, that
 * header is its own. */
uint64_t tags_relative(struct tags *tags, const struct address *address, bool departs);
void tags_end_send(struct tags *tags, const struct address *address);

/* Drop the count of a tag's receives, unless there have been more than `matched`. */
bool tags_end_receives(struct tags *tags, const struct address *address, uint64_t matched);

#endif
