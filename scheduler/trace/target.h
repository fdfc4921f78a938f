/* Where a recording's bytes go. It serves one thread at a time.
 *
 * They go to the file that was named, unless that holds something already. Then they go to a draft
 * beside it, which takes its place once some work has been recorded, and is written on from there.
 * So a run that ends before that loses nothing, and one that is killed later leaves its trace. */
#ifndef SCHEDULER_TRACE_TARGET_H
#define SCHEDULER_TRACE_TARGET_H

#include <rill/status.h>
#include <stdbool.h>

struct target;

/* While another runtime is recording into FILE, this one takes FILE.2, and so on. NULL on failure.
 */
struct target *target_open(const char *path);

const char *target_path(const struct target *target);
bool target_has_draft(const struct target *target);

/* The next two leave any failure for target_close() to report. */
void target_write(struct target *target, const char *text, const char *end);
void target_replace_old(struct target *target);

bool target_has_failed(const struct target *target);
rill_status target_close(struct target *target);

#endif
