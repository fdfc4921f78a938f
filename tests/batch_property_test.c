/* Incremental batches under random changes and random trouble. Whatever has happened, a run that
 * ends must leave the bytes that a fresh run does, and must not read an item that was finished.
 *
 * File N is in/N. It has lines of one letter each, and a '?' among them fails its item. */
#include "tests/batch_job.h"
#include "tests/batch_trouble.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { N = 10, TEXT = 16, NONE = -1 };
enum kind { HAS_OUTPUT = 1, HAS_TARGETS = 2, IS_UNORDERED = 4, IS_IN_PARTS = 8 };
static const unsigned kinds[] = {HAS_OUTPUT,
                                 HAS_OUTPUT | IS_UNORDERED,
                                 HAS_OUTPUT | IS_IN_PARTS,
                                 HAS_TARGETS | IS_UNORDERED,
                                 HAS_TARGETS | IS_IN_PARTS,
                                 HAS_OUTPUT | HAS_TARGETS};

static struct world {
    unsigned kind;
    uint64_t seed;
    char texts[N][TEXT]; /* empty if there is no such file */
    int order[N];
    char settings[2], model[2], header[3];
    int shared;
    bool needs_success; /* without one, older results would rightly be kept */
    int writes_until_cancel, writes_until_change;
    int changed; /* the file that has, during this run */
    int n_skipped;
} w;

/* What a killed run has done, which its parent must see. */
static struct finished {
    char texts[N][TEXT]; /* that its result was made from; empty if that is not sure */
    int reads[N], last;
    char last_text[TEXT];
} * finished;

static int number_of(const char *name)
{
    return (int)strtol(strrchr(name, '/') + 1, NULL, 10);
}

static const char *name_of(const char *folder, int file)
{
    static char names[2][32];
    static int next;
    char *name = names[next++ % 2];
    snprintf(name, sizeof *names, "%s/%d", folder, file);
    return name;
}

/* ---- Changes ---- */

static size_t below(size_t limit)
{
    return random_below(&w.seed, limit);
}

static void put_text(int file, size_t lines, char last)
{
    memset(w.texts[file], 0, TEXT);
    for (size_t i = 0; i < lines; i++)
        memcpy(w.texts[file] + 2 * i, (char[]){(char)(i + 1 < lines ? 'x' : last), '\n'}, 2);
    write_file(name_of("in", file), w.texts[file], 2 * lines);
}

static char random_letter(void)
{
    return "abc?"[below(4)];
}

/* With the same size and the same time, or an older one. */
static void tamper(int file, bool is_older)
{
    struct stat facts;
    int descriptor = open(name_of("in", file), O_WRONLY | O_CLOEXEC);
    *w.texts[file] = random_letter();
    EXPECT(!fstat(descriptor, &facts) && pwrite(descriptor, w.texts[file], 1, 0) == 1);
    facts.st_mtim.tv_sec -= is_older ? 1000 : 0;
    EXPECT(!futimens(descriptor, (struct timespec[]){facts.st_atim, facts.st_mtim}) &&
           !close(descriptor));
}

static void remove_file(int file)
{
    EXPECT(!*w.texts[file] || !remove(name_of("in", file)));
    *w.texts[file] = '\0';
}

static void doubt_all(void)
{
    memset(finished->texts, 0, sizeof finished->texts);
    w.needs_success = true;
}

static void change_file(int file)
{
    int other = (int)below(N);
    switch (*w.texts[file] ? below(7) : 0) {
    case 0:
    case 1: put_text(file, 1 + below(4), random_letter()); break;
    case 2: tamper(file, below(2)); break;
    case 3: EXPECT(!utimensat(AT_FDCWD, name_of("in", file), NULL, 0)); break;
    case 4: remove_file(file); break;
    case 5:
        if (other != file) {
            EXPECT(!rename(name_of("in", file), name_of("in", other)));
            memcpy(w.texts[other], w.texts[file], TEXT);
            *w.texts[file] = '\0';
        }
        break;
    default:
        if (!remove(name_of("results", file)))
            *finished->texts[file] = '\0';
    }
}

static void change_something(void)
{
    size_t a = below(N), b = below(N);
    switch (below(60)) {
    case 0: w.shared ^= 1, doubt_all(); break;
    case 1: *w.settings ^= 1, doubt_all(); break;
    case 2: *w.model ^= 1, write_file("model", w.model, 1), doubt_all(); break;
    case 3:
    case 4: *w.header ^= 1; break;
    case 5:
        for (int i = 0; i < N; i++)
            remove_file(i);
        break;
    case 6:
    case 7:
    case 8: {
        int file = w.order[a];
        w.order[a] = w.order[b], w.order[b] = file;
        break;
    }
    default: change_file((int)a);
    }
}

/* Past the magic and the version, without which it would be taken for someone else's file. */
static void damage(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) || facts.st_size <= 20)
        return;
    off_t at = 20 + (off_t)below((size_t)facts.st_size - 20);
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    EXPECT(below(2) ? !ftruncate(descriptor, at) : pwrite(descriptor, "~", 1, at) == 1);
    close(descriptor);
    doubt_all();
}

/* ---- The batch ---- */

struct work {
    char whole[TEXT], part[TEXT], result[4 * TEXT];
};

static rill_status read_text(rill_batch_item *item)
{
    struct work *work = item->data;
    int descriptor = open(item->name, O_RDONLY | O_CLOEXEC);
    ssize_t size = read(descriptor, work->whole, TEXT - 1);
    EXPECT(size > 0 && !close(descriptor));
    finished->reads[number_of(item->name)] += !item->position;
    size_t length = w.kind & IS_IN_PARTS ? 2 : (size_t)size;
    memcpy(work->part, work->whole + item->position, length);
    item->position += length;
    item->has_more = item->position < (uint64_t)size;
    return RILL_OK;
}

static rill_status compute_text(rill_batch_item *item)
{
    struct work *work = item->data;
    double shared;
    OK(rill_item(item->shared[0], &shared));
    snprintf(work->result, sizeof work->result, "%s %g%s%s %s", item->name, shared, w.settings,
             w.model, work->part);
    return strchr(work->part, '?') ? rill_fail(RILL_ERR_FORMAT, "no good") : RILL_OK;
}

/* The item before must be on record by the time that the next one is written. */
static void note_next(int file)
{
    if (finished->last != NONE && finished->last != file)
        memcpy(finished->texts[finished->last], finished->last_text, TEXT);
    finished->last = NONE;
    *finished->texts[file] = '\0';
}

static rill_status write_text(rill_batch_item *item)
{
    const struct work *work = item->data;
    int file = number_of(item->name);
    note_next(file);
    if (item->out)
        fputs(work->result, item->out);
    FILE *target = item->target ? fopen(item->target, "ae") : NULL;
    EXPECT(!item->target || (target && fputs(work->result, target) >= 0 && !fclose(target)));
    if (!--w.writes_until_cancel)
        rill_group_cancel(group);
    if (!--w.writes_until_change)
        tamper(w.changed = file, false);
    if (!item->has_more && file != w.changed) {
        memcpy(finished->last_text, work->whole, TEXT);
        finished->last = file;
    }
    return RILL_OK;
}

static void write_placeholder(rill_batch_item *item, const rill_batch_failure *failure)
{
    note_next(number_of(item->name));
    if (item->out)
        fprintf(item->out, "%s\n", failure->message);
}

/* `where` has the state, the output and the folder of the targets, as its `context`. */
static rill_status run_in(const rill_batch *where)
{
    char paths[2][N][32], *names[N], *targets[N], *model = "model";
    rill_tensor *shared = rill_scalar(s, w.shared);
    rill_batch batch =
        *RILL_BATCH(.read = read_text, .compute = compute_text, .write = write_text,
                    .failed = write_placeholder, .names = names, .item_size = sizeof(struct work),
                    .unordered = !!(w.kind & IS_UNORDERED), .shared = &shared, .n_shared = 1,
                    .state = where->state, .restart = where->restart, .settings = w.settings,
                    .inputs = &model, .n_inputs = 1, .incremental = 1,
                    .targets = w.kind & HAS_TARGETS ? targets : NULL);
    if (w.kind & HAS_OUTPUT)
        batch.output = where->output, batch.header = w.header, batch.header_size = 2;
    for (int i = 0; i < N; i++) {
        size_t n = batch.count;
        if (!*w.texts[w.order[i]])
            continue;
        snprintf(names[n] = paths[0][n], sizeof **paths, "%s", name_of("in", w.order[i]));
        snprintf(targets[n] = paths[1][n], sizeof **paths, "%s",
                 name_of(where->context, w.order[i]));
        batch.count++;
    }
    return rill_batch_run(group, &batch);
}

/* ---- Runs ---- */

static bool is_good(int file)
{
    return *w.texts[file] && !strchr(w.texts[file], '?');
}

static void count_failure(const rill_batch_failure *failure, void *count)
{
    EXPECT(strchr(w.texts[number_of(failure->name)], '?') && !strcmp(failure->cause, "no good"));
    ++*(int *)count;
}

static void expect_as_fresh(void)
{
    struct finished before = *finished;
    SHELL("rm -rf fresh && mkdir -p fresh/results && echo mine >fresh/results/mine");
    run_in(RILL_BATCH(.state = "fresh/state", .output = "fresh/results/output",
                      .context = "fresh/results"));
    int n_bad = 0, n_listed = 0;
    for (int i = 0; i < N; i++) {
        EXPECT_EQ(finished->reads[i] - before.reads[i], !!*w.texts[i]);
        n_bad += *w.texts[i] && !is_good(i);
    }
    *finished = before;
    SHELL("diff -r results fresh/results");
    OK(rill_batch_failures("state", count_failure, &n_listed));
    EXPECT_EQ(n_listed, n_bad);
}

enum trouble { KILL, FULL_DISK, CANCEL, CHANGE_MEANWHILE, NO_TROUBLE };

/* False if it is refused since none of the earlier files is left. */
static bool run_with(enum trouble trouble, const rill_batch *where)
{
    if (trouble == KILL) {
        stop();
        is_killed_at(1 + (int)below(below(2) ? 12 : 50), 2, run_in, where);
        start(RILL_OPTIONS(.workers = 2));
        return true;
    }
    fill_disk_at(trouble == FULL_DISK ? 1 + (int)below(12) : 0);
    w.writes_until_cancel = trouble == CANCEL ? 1 + (int)below(3) : -1;
    w.writes_until_change = trouble == CHANGE_MEANWHILE ? 1 + (int)below(2) : -1;
    rill_status status = run_in(where);
    fill_disk_at(0);
    w.writes_until_cancel = -1, w.writes_until_change = -1;
    if (status == RILL_ERR_INVALID && strstr(rill_last_error(), "`restart` starts afresh"))
        return false;
    EXPECT_THAT(!status || strstr(rill_last_error(), "no good") ||
                    (trouble == FULL_DISK && strstr(rill_last_error(), "No space left")) ||
                    (trouble == CANCEL && status == RILL_ERR_CANCELLED),
                "%s", rill_last_error());
    return true;
}

static void run_once(enum trouble trouble, bool restarts)
{
    if (restarts)
        doubt_all();
    bool any_good = false, is_finished[N];
    for (int i = 0; i < N; i++)
        any_good |= is_good(i);
    if (w.needs_success && !any_good)
        put_text((int)below(N), 1, 'a');
    for (int i = 0; i < N; i++) {
        is_finished[i] = is_good(i) && !strcmp(finished->texts[i], w.texts[i]);
        if (!is_good(i))
            *finished->texts[i] = '\0';
        finished->reads[i] = 0;
    }
    finished->last = w.changed = NONE;
    rill_batch where = *RILL_BATCH(.state = "state", .output = "results/output",
                                   .context = "results", .restart = restarts);
    if (!run_with(trouble, &where)) {
        for (int i = 0; i < N; i++)
            EXPECT(!restarts && !is_finished[i] && !finished->reads[i]);
        where.restart = 1;
        doubt_all();
        if (!is_good(0))
            put_text(0, 1, 'a');
        EXPECT(run_with(trouble, &where));
    }
    for (int i = 0; i < N; i++) {
        EXPECT_THAT(finished->reads[i] <= !is_finished[i], "file %d is read again", i);
        w.n_skipped += is_finished[i];
        if (trouble == NO_TROUBLE && is_good(i))
            memcpy(finished->texts[i], w.texts[i], TEXT);
    }
    w.needs_success = trouble != NO_TROUBLE;
    if (trouble == NO_TROUBLE)
        expect_as_fresh();
}

static void play(int variant, enum trouble first_trouble, int rounds)
{
    go_to_scratch();
    finished =
        mmap(NULL, sizeof *finished, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    w = (struct world){kinds[(size_t)variant % COUNT_OF(kinds)],
                       (uint64_t)variant * 2 + first_trouble + 1,
                       .settings = "s",
                       .model = "m",
                       .header = "#\n",
                       .writes_until_cancel = -1,
                       .writes_until_change = -1};
    EXPECT(finished != MAP_FAILED);
    SHELL("mkdir in results && echo mine >results/mine && printf m >model");
    for (int i = 0; i < N; i++)
        put_text(w.order[i] = i, 1 + below(4), random_letter());
    start(RILL_OPTIONS(.workers = 2));
    for (int round = 0; round < rounds; round++) {
        for (size_t troubles = below(4); troubles--;) {
            run_once(below(2) ? first_trouble : first_trouble + below(NO_TROUBLE - first_trouble),
                     !below(40));
            for (size_t changes = below(3); changes--;)
                change_something();
        }
        run_once(NO_TROUBLE, false);
        if (!below(8)) {
            damage(below(2) ? "state" : "results/output");
            run_once(NO_TROUBLE, false);
        }
        for (size_t changes = below(6); changes--;)
            change_something();
    }
    EXPECT(w.n_skipped > rounds);
    EXPECT(!munmap(finished, sizeof *finished));
    leave_scratch();
}

TEST_EACH(after_any_changes_and_kills_a_rerun_is_as_a_fresh_run, COUNT_OF(kinds), NOT_SANITIZED)
{
    play(variant, KILL, test_full ? 150 : 20);
}

TEST_EACH(after_any_changes_and_full_disks_a_rerun_is_as_a_fresh_run, COUNT_OF(kinds), ANYWHERE)
{
    play(variant, FULL_DISK, test_full ? 100 : 12);
}
