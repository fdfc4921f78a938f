#include "batch/folder.h"

#include "base/replace.h"
#include "base/util.h"
#include "batch/files.h"

#include <errno.h>
#include <fts.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

struct identity {
    dev_t device;
    ino_t inode;
};

struct walk {
    struct identity own[4];
    size_t n_own;
    void *entered; /* a tree of identities */
};

static struct identity identity_of(const struct stat *facts)
{
    return (struct identity){facts->st_dev, facts->st_ino};
}

static int by_identity(const void *a, const void *b)
{
    const struct identity *x = a, *y = b;
    return x->device == y->device ? ORDER_OF(x->inode, y->inode) : ORDER_OF(x->device, y->device);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* What the program prints may be going to a file in the folder too. */
static void find_own(struct walk *walk, const struct own_files *own)
{
    const char *paths[COUNT_OF(walk->own)] = {own->state, own->output, "/dev/stdout",
                                              "/dev/stderr"};
    struct stat facts;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i] && !stat(paths[i], &facts) && S_ISREG(facts.st_mode))
            walk->own[walk->n_own++] = identity_of(&facts);
}

static bool is_own(const struct walk *walk, const FTSENT *entry)
{
    if (entry->fts_info != FTS_F)
        return false;
    struct identity identity = identity_of(entry->fts_statp);
    for (size_t i = 0; i < walk->n_own; i++)
        if (!by_identity(&identity, &walk->own[i]))
            return true;
    return is_draft_name(entry->fts_name);
}

/* Many links to one folder could otherwise take exponential time. False without memory. */
static bool enter_once(struct walk *walk, FTS *tree, FTSENT *entry)
{
    if (is_same_file("/", entry->fts_statp)) /* no item has the whole machine for its input */
        return !fts_set(tree, entry, FTS_SKIP);
    struct identity *identity = malloc(sizeof *identity), **found = NULL;
    if (identity) {
        *identity = identity_of(entry->fts_statp);
        found = tsearch(identity, &walk->entered, by_identity);
    }
    if (!found || *found != identity) {
        free(identity);
        fts_set(tree, entry, FTS_SKIP);
    }
    return found;
}

static bool has_facts(const FTSENT *entry)
{
    return entry->fts_info != FTS_NS && entry->fts_info != FTS_SLNONE && entry->fts_info != FTS_ERR;
}

bool folder_walk(const char *path, const struct own_files *own, folder_visitor *visit,
                 void *context)
{
    struct walk walk = {0};
    find_own(&walk, own);
    FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!tree)
        return false;
    size_t length = strlen(path);
    bool sound = true;
    for (FTSENT *entry; sound;) {
        errno = 0;
        if (!(entry = fts_read(tree))) {
            sound = !errno;
            break;
        }
        if (entry->fts_info == FTS_D)
            sound = enter_once(&walk, tree, entry);
        if (sound && entry->fts_level && entry->fts_info != FTS_DP && !is_own(&walk, entry)) {
            const char *name = entry->fts_path + length;
            sound = visit(entry->fts_path, name + (*name == '/'),
                          has_facts(entry) ? entry->fts_statp : NULL, context);
        }
    }
    fts_close(tree);
    tdestroy(walk.entered, free);
    return sound;
}
