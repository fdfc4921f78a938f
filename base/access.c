#include "base/access.h"

#include "base/alloc.h"
#include "base/status.h"
#include "base/util.h"

#include <errno.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#define POSIX_ACL "system.posix_acl_access"
#define NFS_ACL "system.nfs4_acl"

typedef struct posix_acl_xattr_entry acl_entry;

/* As the kernel stores it, with the entries in the order of their tags, and room for one more. */
struct acl {
    struct posix_acl_xattr_header header;
    acl_entry entries[XATTR_SIZE_MAX / sizeof(acl_entry) + 1];
    size_t count;
};

struct copying {
    int descriptor;
    const char *path;
    bool keeps_owner, keeps_group;
    struct acl acl;
    char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX], inherited[XATTR_SIZE_MAX];
};

static bool is_absent(void)
{
    return errno == ENODATA || errno == ENOTSUP;
}

/* ---- Attributes that are no ACL ---- */

/* The security attributes here vouch for the old content. */
static bool is_left_out(const char *name)
{
    static const char *const starts[] = {"system.", "security.capability", "security.ima",
                                         "security.evm"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (!strncmp(name, starts[i], strlen(starts[i])))
            return true;
    return false;
}

/* As far as this user may read and set them. */
static bool copy_attributes(struct copying *it)
{
    ssize_t length = listxattr(it->path, it->names, sizeof it->names);
    for (const char *name = it->names; name - it->names < length; name += strlen(name) + 1) {
        ssize_t size =
            is_left_out(name) ? -1 : getxattr(it->path, name, it->value, sizeof it->value);
        if (size >= 0 && fsetxattr(it->descriptor, name, it->value, (size_t)size, 0) &&
            (errno == ENOSPC || errno == EDQUOT || errno == EIO))
            return false;
    }
    return true;
}

/* ---- Permissions ---- */

/* A mode is an ACL of three entries. */
enum { MODE_ENTRIES = 3 };

static bool read_acl(struct acl *acl, const char *path, mode_t mode)
{
    ssize_t size = getxattr(path, POSIX_ACL, acl, XATTR_SIZE_MAX);
    if (size > 0) {
        acl->count = ((size_t)size - sizeof acl->header) / sizeof(acl_entry);
        return true;
    }
    acl->entries[0] = (acl_entry){ACL_USER_OBJ, mode >> 6 & S_IRWXO};
    acl->entries[1] = (acl_entry){ACL_GROUP_OBJ, mode >> 3 & S_IRWXO};
    acl->entries[2] = (acl_entry){ACL_OTHER, mode & S_IRWXO};
    acl->count = MODE_ENTRIES;
    return size == 0 || is_absent();
}

/* What all the entries with one of these tags allow. */
static uint16_t allowed_by_all(const struct acl *acl, unsigned tags)
{
    uint16_t allowed = S_IRWXO;
    for (size_t i = 0; i < acl->count; i++)
        if (acl->entries[i].e_tag & tags)
            allowed &= acl->entries[i].e_perm;
    return allowed;
}

/* The old group's members come under "other", and the new one's may have been under any group or
 * none. Both get only what they were sure to have. */
static void allow_for_another_group(struct acl *acl)
{
    uint16_t others = allowed_by_all(acl, ACL_OTHER | ACL_GROUP_OBJ | ACL_MASK);
    uint16_t group = others & allowed_by_all(acl, ACL_GROUP);
    for (acl_entry *entry = acl->entries; entry < acl->entries + acl->count; entry++)
        if (entry->e_tag & (ACL_GROUP_OBJ | ACL_OTHER))
            entry->e_perm = entry->e_tag == ACL_OTHER ? others : group;
}

/* An owner who shared the file through its ACL stays in that, and so is not locked out. */
static void list_old_owner(struct acl *acl, uid_t owner)
{
    acl_entry *at = acl->entries + 1, *end = acl->entries + acl->count;
    while (at->e_tag == ACL_USER && at->e_id < owner)
        at++;
    if (at->e_tag != ACL_USER || at->e_id != owner) {
        memmove(at + 1, at, (size_t)(end - at) * sizeof *at);
        acl->count++;
    }
    *at = (acl_entry){ACL_USER, acl->entries[0].e_perm, owner};
}

/* Either way, this replaces the ACL that a new file gets from its folder. A file system that has no
 * modes refuses fchmod(), and then there is nothing to keep. */
static bool write_acl(const struct acl *acl, int descriptor)
{
    const acl_entry *entries = acl->entries;
    if (acl->count > MODE_ENTRIES)
        return !fsetxattr(descriptor, POSIX_ACL, acl,
                          sizeof acl->header + acl->count * sizeof *entries, 0);
    if (fgetxattr(descriptor, POSIX_ACL, NULL, 0) > 0 && fremovexattr(descriptor, POSIX_ACL))
        return false;
    fchmod(descriptor, entries[0].e_perm << 6 | entries[1].e_perm << 3 | entries[2].e_perm);
    return true;
}

/* It speaks of "the file's group", so it would mean something else with another. */
static bool copy_nfs_acl(struct copying *it)
{
    ssize_t size = getxattr(it->path, NFS_ACL, it->value, sizeof it->value);
    if (size < 0)
        return is_absent();
    if (fgetxattr(it->descriptor, NFS_ACL, it->inherited, sizeof it->inherited) == size &&
        !memcmp(it->inherited, it->value, (size_t)size))
        return true;
    errno = EPERM;
    return it->keeps_group && !fsetxattr(it->descriptor, NFS_ACL, it->value, (size_t)size, 0);
}

static bool copy_permissions(struct copying *it, const struct stat *old)
{
    if (!read_acl(&it->acl, it->path, old->st_mode))
        return false;
    if (!it->keeps_group)
        allow_for_another_group(&it->acl);
    if (!it->keeps_owner && it->acl.count > MODE_ENTRIES)
        list_old_owner(&it->acl, old->st_uid);
    return write_acl(&it->acl, it->descriptor) && copy_nfs_acl(it);
}

/* The owner and the group change first, so the permissions never apply to the wrong people. Who may
 * not give the file away may still be able to keep its group. */
static bool copy_ownership(struct copying *it, const struct stat *old)
{
    struct stat now;
    (void)!(fchown(it->descriptor, old->st_uid, old->st_gid) &&
            fchown(it->descriptor, (uid_t)-1, old->st_gid));
    if (fstat(it->descriptor, &now))
        return false;
    it->keeps_owner = now.st_uid == old->st_uid;
    it->keeps_group = now.st_gid == old->st_gid;
    return true;
}

rill_status access_copy(int descriptor, const char *path, const struct stat *old)
{
    struct copying *it = alloc_aligned(sizeof *it, "a file's attributes");
    if (!it)
        return RILL_ERR_MEMORY;
    it->descriptor = descriptor;
    it->path = path;
    bool copied = copy_attributes(it) && copy_ownership(it, old) && copy_permissions(it, old);
    rill_status status = copied ? RILL_OK : fail_io("keep the permissions of");
    free(it);
    return status;
}
