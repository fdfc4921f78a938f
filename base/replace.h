/* Replacing a file whole or not at all: a draft is written beside it, and renamed over it.
 *
 * A link is followed. While there is an old file, only the draft's owner may use the draft, which
 * takes the old file's access (see access.h) as it is committed. A message gives the cause, but not
 * the path. */
#ifndef BASE_REPLACE_H
#define BASE_REPLACE_H

#include <limits.h>
#include <rill/status.h>
#include <stdio.h>

/* Added to the target's name, for a draft that must outlast its run. */
#define DRAFT_SUFFIX ".rill-part"

struct draft {
    int descriptor; /* -1 once it is closed */
    bool in_place;  /* it is the target itself, such as a pipe or a device, and only for writing */
    bool is_kept;
    char target[PATH_MAX];
    char name[PATH_MAX]; /* empty while it has none */
};

/* With a NULL `suffix`, the draft is empty, and leaves no trace unless it is committed. Otherwise
 * it is the target's name with that added, has what an earlier one left there, is refused while
 * another has it open, and stays until it is committed. On failure it is closed. */
rill_status draft_open(struct draft *draft, const char *path, const char *suffix);

/* Sync it, and put it in the target's place. It is closed, even on failure. */
rill_status draft_commit(struct draft *draft);

/* Put it in the target's place as it is so far, unsynced. It stays open and locked. */
rill_status draft_publish(struct draft *draft);

/* Leave the target as it was, unless the draft has been published. Accepts a draft that is closed.
 * False, with errno set, if close() fails. */
bool draft_close(struct draft *draft);

/* Whether the last part of a path is one that drafts are given. */
bool is_draft_name(const char *name);

/* All of that, with `write` to fill the draft. */
rill_status replace_file(const char *path, rill_status (*write)(FILE *out, void *context),
                         void *context);

#endif
