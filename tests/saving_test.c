/* Replacing a file: it stays whole, and nobody gains access to it. */
#include "base/replace.h"
#include "tests/sets.h"
#include "tests/shell.h"
#include "tests/stored.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

/* ---- Whole or not at all ---- */

static size_t files_in_scratch(void)
{
    size_t count = 0;
    DIR *folder = opendir(scratch("."));
    while (folder && readdir(folder))
        count++;
    EXPECT(folder && !closedir(folder));
    return count - 2;
}

static rill_status never_runs(rill_batch_item *item UNUSED)
{
    test_fail(__FILE__, __LINE__, "the batch has started");
}

/* As `docker run -v` mounts one. */
TEST_IF(a_file_that_is_a_mount_point_is_refused_before_any_work, NEEDS_MOUNTS | NOT_SANITIZED)
{
    const char *path = scratch("old");
    write_file(path, "old", 3);
    EXPECT(mount_privately(path, path));
    start(NULL);
    FAILS(rill_batch_run(group, RILL_BATCH(.read = never_runs, .count = 1, .output = path)),
          RILL_ERR_IO, "mount its folder");
    char *text = read_file(path);
    EXPECT(!strcmp(text, "old") && !umount(path));
    free(text);
}

TEST_EACH(a_full_disk_leaves_the_old_file_whole, N_WAYS, ANYWHERE)
{
    start(NULL);
    uint64_t seed = 1;
    rill_tensor *large = random_tensor(RILL_INT64, RILL_SHAPE(5000), &seed, true);
    OK(save(&ways[variant], INDICES(1, 2)));
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    for (rlim_t room = 1000; room < 40000; room += 7777) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, usual.rlim_max});
        rill_status status = save(&ways[variant], large);
        setrlimit(RLIMIT_FSIZE, &usual);
        FAILS(status, RILL_ERR_IO, "cannot write it: File too large");
        EXPECT_VALUES(rill_load(s, path_for(&ways[variant]), NULL), 1, 2);
        EXPECT_EQ(files_in_scratch(), 1);
    }
    FAILS(rill_save_all("/dev/full", &(rill_named_tensor){NULL, large}, 1, &ways[variant].options),
          RILL_ERR_IO, "No space left");
}

TEST_IF(a_killed_save_leaves_a_whole_file, NOT_SANITIZED)
{
    const char *path = scratch("t.safetensors");
    uint64_t seed = 1;
    for (int round = 0; round < 12; round++) {
        pid_t child = fork();
        if (child == 0) {
            start(RILL_OPTIONS(.workers = 1));
            for (int i = 0;; i++, rill_scope_clear(s))
                rill_save(path, rill_full(s, RILL_INT32, RILL_SHAPE(1 << 19), i));
        }
        while (access(path, F_OK))
            sleep_ms(1);
        sleep_ms(15 + (double)random_below(&seed, 2000) / 100);
        EXPECT(child > 0 && !kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
        start(NULL);
        rill_tensor *t = rill_load(s, path, NULL);
        EXPECT_VALUES(rill_all(s, rill_equal(s, t, rill_select(s, t, 0, 0)), RILL_ALL_AXES, false),
                      1);
        stop();
    }
}

TEST(a_save_follows_links_and_keeps_permissions)
{
    start(NULL);
    struct stat facts;
    EXPECT(!symlink("real.npy", scratch("link.npy")));
    OK(rill_save(scratch("link.npy"), VECTOR(1)));
    EXPECT(!chmod(scratch("real.npy"), 0606));
    OK(rill_save(scratch("link.npy"), VECTOR(2)));
    EXPECT(!lstat(scratch("link.npy"), &facts) && S_ISLNK(facts.st_mode));
    EXPECT(!stat(scratch("real.npy"), &facts) && (facts.st_mode & 0777) == 0606);
    EXPECT_VALUES(rill_load(s, scratch("real.npy"), NULL), 2);
}

TEST(a_pipe_and_a_nameless_file_are_written_and_read)
{
    start(NULL);
    int ends[2];
    char path[32];
    EXPECT(!pipe(ends));
    snprintf(path, sizeof path, "/dev/fd/%d", ends[1]);
    OK(rill_save_all(path, &(rill_named_tensor){NULL, VECTOR(1, 2)}, 1, &ways[0].options));
    close(ends[1]);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    EXPECT_VALUES(rill_load(s, path, NULL), 1, 2);
    FILE *nameless = tmpfile();
    snprintf(path, sizeof path, "/dev/fd/%d", fileno(nameless));
    OK(rill_save_all(path, &(rill_named_tensor){NULL, VECTOR(3)}, 1, &ways[0].options));
    EXPECT_VALUES(rill_load(s, path, NULL), 3);
    fclose(nameless);
}

static rill_status write_text(FILE *file, void *text)
{
    fputs(text, file);
    return RILL_OK;
}

static void expect_content(const char *path, const char *expected)
{
    char *text = read_file(path);
    EXPECT_THAT(text && !strcmp(text, expected), "%s has \"%s\"", path, text ? text : "");
    free(text);
}

static rill_status give_up(FILE *file, void *context UNUSED)
{
    fputs("half", file);
    return RILL_ERR_CANCELLED;
}

TEST(a_writer_that_fails_leaves_the_old_file)
{
    OK(rill_replace_file(scratch("f"), write_text, "old"));
    FAILS(rill_replace_file(scratch("f"), give_up, NULL), RILL_ERR_CANCELLED, "/f: ");
    FAILS(rill_replace_file("", write_text, "new"), RILL_ERR_INVALID, "needs a path");
    expect_content(scratch("f"), "old");
    EXPECT_EQ(files_in_scratch(), 1);
}

/* ---- Drafts ---- */

/* For this process, a call fails with `error` if the argument at `index` has any of the `bits`. */
static void fail_calls(unsigned call, unsigned index, unsigned bits, unsigned error)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + 8 * (size_t)index),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog program = {COUNT_OF(steps), steps};
    EXPECT(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
           !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

/* As on NFS. */
static void refuse_nameless_files(void)
{
    fail_calls(SYS_openat, 2, O_TMPFILE & ~O_DIRECTORY, EOPNOTSUPP);
}

static rill_status write_and_die(FILE *file, void *context UNUSED)
{
    fputs("half", file);
    fflush(file);
    return raise(SIGKILL);
}

static void kill_a_save(const char *path)
{
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(rill_replace_file(path, write_and_die, NULL));
    EXPECT(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
}

static mode_t mode_of(const char *path)
{
    struct stat facts;
    EXPECT(!stat(path, &facts));
    return facts.st_mode & ALLPERMS;
}

/* The path of the one file in the scratch folder that matches. */
static const char *only(const char *pattern)
{
    static char path[PATH_MAX];
    glob_t found;
    EXPECT(!glob(scratch(pattern), 0, NULL, &found) && found.gl_pathc == 1);
    snprintf(path, sizeof path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

TEST(a_killed_save_leaves_no_draft)
{
    int probe = open(scratch("."), O_RDWR | O_TMPFILE, 0600);
    write_file(scratch("f"), "old", 3);
    kill_a_save(scratch("f"));
    expect_content(scratch("f"), "old");
    EXPECT_EQ(files_in_scratch(), probe >= 0 ? 1 : 2);
}

TEST(a_draft_that_needs_a_name_is_private_and_the_next_save_removes_it)
{
    refuse_nameless_files();
    write_file(scratch("f"), "old", 3);
    for (int i = 0; i < 3; i++)
        kill_a_save(scratch("f"));
    EXPECT_EQ(mode_of(only(".rill-*")), 0600);
    OK(rill_replace_file(scratch("f"), write_text, "new"));
    expect_content(scratch("f"), "new");
    EXPECT_EQ(files_in_scratch(), 1);
}

static rill_status save_meanwhile(FILE *file, void *path)
{
    fputs("outer", file);
    return rill_replace_file(path, write_text, "inner");
}

TEST_EACH(saves_at_once_leave_each_others_drafts_alone, 2, ANYWHERE)
{
    if (variant)
        refuse_nameless_files();
    OK(rill_replace_file(scratch("f"), save_meanwhile, (void *)scratch("f")));
    expect_content(scratch("f"), "outer");
    EXPECT_EQ(files_in_scratch(), 1);
}

TEST(a_kept_draft_serves_one_run_at_a_time_and_waits_for_the_next)
{
    struct draft draft, other;
    write_file(scratch("f"), "old", 3);
    OK(draft_open(&draft, scratch("f"), ".part"));
    EXPECT_EQ(write(draft.descriptor, "new", 3), 3);
    FAILS(draft_open(&other, scratch("f"), ".part"), RILL_ERR_IO, "another run");
    draft_close(&draft);
    expect_content(scratch("f"), "old");
    EXPECT_EQ(mode_of(scratch("f.part")), 0600);
    OK(draft_open(&draft, scratch("f"), ".part"));
    OK(draft_commit(&draft));
    expect_content(scratch("f"), "new");
    EXPECT_EQ(files_in_scratch(), 1);
}

/* ---- Access ---- */

#define ACCESS_ACL "system.posix_acl_access"
#define NO_ID ((uint32_t)ACL_UNDEFINED_ID)

/* With a mask of rw, the mode says 0660, though the file's group may do nothing. */
static void share_with_one_user(const char *path, const char *attribute, uint32_t user)
{
    struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry entries[5];
    } acl = {{POSIX_ACL_XATTR_VERSION},
             {{ACL_USER_OBJ, 7, NO_ID},
              {ACL_USER, 6, user},
              {ACL_GROUP_OBJ, 0, NO_ID},
              {ACL_MASK, 6, NO_ID},
              {ACL_OTHER, 0, NO_ID}}};
    EXPECT_THAT(!setxattr(path, attribute, &acl, sizeof acl, 0), "%s", strerror(errno));
}

struct access {
    mode_t mode;
    char acl[100], note[12];
};

static struct access access_of(const char *path)
{
    struct access found = {mode_of(path)};
    getxattr(path, ACCESS_ACL, found.acl, sizeof found.acl);
    getxattr(path, "user.note", found.note, sizeof found.note);
    return found;
}

static struct access restrict_access(const char *path)
{
    share_with_one_user(path, ACCESS_ACL, getuid());
    EXPECT(!setxattr(path, "user.note", "mine", 4, 0));
    return access_of(path);
}

static void expect_access(const char *path, struct access expected)
{
    struct access found = access_of(path);
    EXPECT_THAT(!memcmp(&found, &expected, sizeof found), "%s has other attributes", path);
}

TEST_EACH(a_save_keeps_the_acl_and_other_attributes, 2, NEEDS_ACLS)
{
    if (variant)
        refuse_nameless_files();
    start(NULL);
    write_file(scratch("t.npy"), "", 0);
    struct access before = restrict_access(scratch("t.npy"));
    OK(rill_save(scratch("t.npy"), VECTOR(1)));
    expect_access(scratch("t.npy"), before);
}

TEST_IF(a_folders_default_acl_is_for_new_files_only, NEEDS_ACLS)
{
    write_file(scratch("old"), "", 0);
    struct access before = access_of(scratch("old"));
    share_with_one_user(scratch("."), "system.posix_acl_default", getuid());
    write_file(scratch("plain"), "", 0);
    OK(rill_replace_file(scratch("old"), write_text, ""));
    OK(rill_replace_file(scratch("new"), write_text, ""));
    expect_access(scratch("old"), before);
    expect_access(scratch("new"), access_of(scratch("plain")));
}

TEST_IF(a_save_that_cannot_keep_the_acl_fails, NEEDS_ACLS)
{
    write_file(scratch("f"), "old", 3);
    share_with_one_user(scratch("f"), ACCESS_ACL, getuid());
    fail_calls(SYS_fsetxattr, 3, UINT32_MAX, EPERM);
    FAILS(rill_replace_file(scratch("f"), write_text, "new"), RILL_ERR_IO,
          "cannot keep the permissions");
    expect_content(scratch("f"), "old");
    EXPECT_EQ(files_in_scratch(), 1);
}

TEST_IF(traces_reports_and_the_examples_outputs_keep_their_access, NEEDS_ACLS)
{
    static const char *const names[] = {"trace.json", "page.html", "graph.dot", "found.txt"};
    struct access before;
    write_sets(0, NULL);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        write_file(scratch(names[i]), "old", 3);
        before = restrict_access(scratch(names[i]));
    }
    EXPECT_THAT(!run("RILL_TRACE=trace.json nearest --output found.txt " SETS " && "
                     "rill report --html page.html --dot graph.dot trace.json && "
                     "! grep -x old trace.json page.html graph.dot found.txt"),
                "%s", errors);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        expect_access(scratch(names[i]), before);
}

/* It holds the results of retries until they are merged. */
TEST_IF(the_state_of_a_batch_gets_the_access_of_its_output, NEEDS_ACLS)
{
    start(NULL);
    write_file(scratch("output"), "", 0);
    struct access before = restrict_access(scratch("output"));
    OK(rill_batch_run(
        group, RILL_BATCH(.count = 1, .output = scratch("output"), .state = scratch("state"))));
    expect_access(scratch("state"), before);
}

TEST(a_report_that_does_not_fit_leaves_the_old_one)
{
    copy_samples("trace-1.json");
    EXPECT_EQ(run("echo old >page.html; trap '' XFSZ; ulimit -f 2; "
                  "rill report --html page.html trace-1.json"),
              1);
    EXPECT_TEXT(errors, "page.html: cannot write it: File too large");
    expect_content(scratch("page.html"), "old\n");
}

static void fill_the_cache(void)
{
    start(RILL_OPTIONS(.device = test_device, .strict = 1, .cache = scratch("cache")));
    EXPECT_VALUES(rill_negative(s, VECTOR(1, 2)), -1, -2);
    stop();
}

/* Tuning results are entries too. */
TEST_IF(an_entry_of_the_cache_starts_private_and_keeps_its_access, NEEDS_ACLS | NEEDS_OPENCL)
{
    umask(0);
    fill_the_cache();
    const char *entry = only("cache/*");
    EXPECT_EQ(mode_of(entry), 0600);
    write_file(entry, "damaged", 7);
    struct access before = restrict_access(entry);
    fill_the_cache();
    char *text = read_file(entry);
    EXPECT_TEXT(text, "rill-cache");
    free(text);
    expect_access(entry, before);
}

/* ---- Other users, who are only numbers ---- */

enum { OWNER = 1001, SAVER = 1002, STRANGER = 1003, OLD_GROUP = 2001, NEW_GROUP = 2002 };

/* What `action` gives in the scratch folder, for a user with these two groups. */
static int as_user(uid_t user, gid_t first, gid_t second, int (*action)(void))
{
    int status;
    const char *folder = scratch(".");
    EXPECT(!chmod(folder, 0777));
    pid_t child = fork();
    if (child == 0)
        _exit(chdir(folder) || setgroups(1, &second) || setgid(first) || setuid(user) ? 99
                                                                                      : action());
    EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) != 99);
    return WEXITSTATUS(status);
}

static int replace(void)
{
    return rill_replace_file("f", write_text, "new");
}

static int rights(void)
{
    return (access("f", R_OK) ? 0 : R_OK) | (access("f", W_OK) ? 0 : W_OK);
}

static void make_file(uid_t owner, mode_t mode)
{
    remove(scratch("f"));
    write_file(scratch("f"), "old", 3);
    EXPECT(!chown(scratch("f"), owner, OLD_GROUP) && !chmod(scratch("f"), mode));
}

static void expect_file(uid_t owner, gid_t its_group, mode_t mode)
{
    struct stat facts;
    EXPECT(!stat(scratch("f"), &facts) && facts.st_uid == owner && facts.st_gid == its_group);
    EXPECT_EQ(facts.st_mode & ALLPERMS, mode);
    expect_content(scratch("f"), "new");
}

TEST_IF(the_owner_and_group_are_kept_as_far_as_the_user_can, NEEDS_ROOT)
{
    make_file(OWNER, 0640);
    EXPECT_EQ(as_user(SAVER, NEW_GROUP, OLD_GROUP, replace), RILL_ERR_IO);
    OK(rill_replace_file(scratch("f"), write_text, "new"));
    expect_file(OWNER, OLD_GROUP, 0640);
    make_file(OWNER, 0660);
    OK(as_user(SAVER, NEW_GROUP, OLD_GROUP, replace));
    expect_file(SAVER, OLD_GROUP, 0660);
}

TEST_IF(a_group_that_cannot_be_kept_passes_its_rights_to_nobody, NEEDS_ROOT)
{
    static const mode_t modes[][2] = {{0660, 0600}, {0664, 0644}, {0606, 0600}, {0666, 0666}};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        make_file(SAVER, modes[i][0]);
        OK(as_user(SAVER, NEW_GROUP, NEW_GROUP, replace));
        expect_file(SAVER, NEW_GROUP, modes[i][1]);
    }
}

TEST_IF(an_owner_who_shared_a_file_is_not_locked_out, NEEDS_ROOT | NEEDS_ACLS)
{
    make_file(OWNER, 0600);
    share_with_one_user(scratch("f"), ACCESS_ACL, SAVER);
    OK(as_user(SAVER, NEW_GROUP, NEW_GROUP, replace));
    EXPECT_EQ(as_user(OWNER, OLD_GROUP, OLD_GROUP, rights), R_OK | W_OK);
    EXPECT_EQ(as_user(STRANGER, NEW_GROUP, OLD_GROUP, rights), 0);
}
