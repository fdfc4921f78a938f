/* Who may use a file: its owner, group, mode and ACL, and its other extended attributes. */
#ifndef BASE_ACCESS_H
#define BASE_ACCESS_H

#include <rill/status.h>
#include <sys/stat.h>

/* Give the file that is open as `descriptor` the access of the one at `path`, which `old`
 * describes. Where the owner or the group cannot be kept, nobody else gains a permission by that.
 * It fails if an ACL cannot be kept. */
rill_status access_copy(int descriptor, const char *path, const struct stat *old);

#endif
