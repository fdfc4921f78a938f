/* rill report on stored traces, whose figures are exact, and on bad ones. */
#include "tests/report.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* Two workers. `a` comes before three of `b`, which come before `c`; each takes 10 ms. */
#define SPAN(name, category, track, start, length, args)                                        \
    ",\n{'ph':'X','name':'" name "','cat':'" category "','pid':1,'tid':" #track ",'ts':" #start \
    ",'dur':" #length ",'args':{" args "}}"
#define TASK_AT(name, track, start, ready, args) \
    SPAN(name, "task", track, start, 10000, "'group':9,'submitted':0,'ready':" #ready "," args)

/* clang-format off */
static const char diamond[] =
    "{'traceEvents':[\n"
    "{'ph':'M','name':'process_name','pid':1,'args':{'rill_trace_version':1,'workers':2}},\n"
    "{'ph':'M','name':'thread_name','pid':1,'tid':2,'args':{'name':'worker 0','kind':'caller'}},\n"
    "{'ph':'M','name':'thread_name','pid':1,'tid':3,'args':{'name':'worker 1','kind':'worker'}}"
    TASK_AT("a", 3, 0, 0, "'id':1")
    TASK_AT("b", 3, 10000, 10000, "'id':2,'after':[1]")
    TASK_AT("b", 2, 10000, 10000, "'id':3,'after':[1]")
    TASK_AT("b", 3, 20000, 10000, "'id':4,'after':[1]")
    TASK_AT("c", 3, 30000, 30000, "'id':5,'after':[2,3,4]")
    SPAN("rill_wait", "wait", 2, 0, 40000, "'id':9")
    "\n],'rill_dropped_events':0}\n";
/* clang-format on */

static void store_diamond(void)
{
    write_file(scratch("quoted"), diamond, strlen(diamond));
    EXPECT_EQ(run("tr \\' '\"' <quoted >run.json"), 0);
}

TEST(the_figures_of_a_stored_trace_are_exact)
{
    store_diamond();
    make_report();
    EXPECT(figure(report, "tasks") == 5 && figure(report, "wall_us") == 40000 &&
           figure(report, "work_us") == 50000 && figure(report, "span_us") == 30000);
    EXPECT_TEXT(critical_path(), "a b c ");
    static const double predicted[] = {50000, 40000, 30000, 30000, 30000, 30000, 30000, 30000};
    for (size_t i = 0; i < COUNT_OF(predicted); i++) {
        const json_t *entry = json_array_get(json_object_get(report, "predicted"), i);
        EXPECT(figure(entry, "workers") == 1 << i && figure(entry, "wall_us") == predicted[i]);
    }
    EXPECT_EQ(figure(entry_in("waiting", "cause", "dependencies"), "idle_us"), 20000);
    EXPECT_EQ(figure(entry_in("waiting", "cause", "no more tasks"), "idle_us"), 10000);
    EXPECT_EQ(figure(entry_in("tracks", "name", "worker 0"), "busy_us"), 10000);
    EXPECT_EQ(figure(entry_in("findings", "kind", "serial chain"), "cost_us"), 15000);

    EXPECT_EQ(run("rill report run.json"), 0);
    EXPECT_TEXT(out, "wall 40.0 ms   work 50.0 ms   critical path 30.0 ms   parallelism 1.7");
    EXPECT_TEXT(out, "a 10.0 ms → b 10.0 ms → c 10.0 ms");
}

/* As Rill 1.0 recorded it. Every later release must read it the same. */
TEST(a_trace_of_version_1_is_read)
{
    static const struct {
        const char *key;
        double value;
    } figures[] = {{"workers", 2},         {"tasks", 10},         {"failed", 2},
                   {"stages", 6},          {"steals", 4},         {"copies", 2},
                   {"copied_bytes", 8192}, {"dropped_events", 0}, {"wall_us", 16304.017},
                   {"work_us", 20360.603}, {"span_us", 12840.248}};
    copy_samples("trace-1.json");
    report_on("trace-1.json");
    EXPECT_THAT(!*errors, "%s", errors);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        EXPECT_THAT(figure(report, figures[i].key) == figures[i].value, "%s is %.3f",
                    figures[i].key, figure(report, figures[i].key));
    EXPECT_TEXT(critical_path(), "load parent child parent upload away download back parallel_for "
                                 "exp+sum astype read compute write write ");
    EXPECT_TEXT(words(entry_in("critical_path", "name", "upload"), "annotation"), "table");
    EXPECT(figure(entry_in("names", "name", "done"), "total_us") == 2016.768);
    EXPECT_TEXT(words(entry_in("tracks", "name", "test:0 copies"), "kind"), "queue");
}

TEST(a_comparison_shows_what_changed)
{
    store_diamond();
    EXPECT_EQ(run("sed '/\"c\"/d; s/40000/30000/' run.json >new.json && "
                  "rill report new.json --compare run.json | tr -s ' '"),
              0);
    EXPECT(strstr(out, "wall 40.0 ms 30.0 ms -25%") && strstr(out, "\nc 10.0 ms - gone"));
    EXPECT_EQ(run("rill report new.json --compare run.json --json"), 0);
    report = json_loads(out, 0, NULL);
    EXPECT(figure(report, "tasks") == 4 && figure(json_object_get(report, "other"), "tasks") == 5);
}

TEST(dot_marks_the_path_and_groups_a_large_graph)
{
    store_diamond();
    EXPECT_EQ(run("rill report run.json --dot g.dot >/dev/null && grep -c 'label=\"b' g.dot; "
                  "grep -c -e '->' g.dot; grep -e '->' g.dot | grep -c penwidth"),
              0);
    EXPECT_TEXT(out, "3\n11\n2\n"); /* five of the edges lead to the wait */
    RECORD(.workers = 2);
    rill_data *data = fresh(8);
    for (int i = 0; i < 1200; i++)
        OK(i % 2 ? SUBMIT(group, increment, NULL, {data, RILL_READ_WRITE})
                 : SUBMIT(group, set_to_seven, NULL, {data, RILL_WRITE}));
    stop();
    EXPECT_EQ(run("rill report run.json --dot g.dot >/dev/null && cat g.dot"), 0);
    EXPECT(strlen(out) < 2000 && strstr(out, "increment\\n× 600") &&
           strstr(out, "label=\"599\" color"));
}

TEST(a_trace_is_the_same_however_it_was_saved)
{
    static const char *const savers[] = {
        "gzip <run.json",
        "sed 's/$/\\r/' run.json",
        "printf '\\357\\273\\277'; cat run.json",
        "tr -d '\\n' <run.json",
        "sed 's/\\(\"name\":\"[^\"]*\\)/\\1\\\\u0000x/' run.json",
        "sed 's/[][{},]/\\n\\t&  /g' run.json",
        "sed 's/{\"traceEvents\"://; s/,\"rill_dropped.*//' run.json",
        "sed 's/{\"traceEvents/{\"other\":{\"a\":[1]},\"traceEvents/' run.json"};
    store_diamond();
    for (size_t i = 0; i < COUNT_OF(savers); i++) {
        EXPECT_EQ(run("{ %s; } >saved && rill report saved --json >a && rill report run.json "
                      "--json | cmp - a",
                      savers[i]),
                  0);
        EXPECT_THAT(!*errors, "%s", errors);
    }
}

TEST(what_is_no_trace_is_refused)
{
    static const char *const cases[][2] = {
        {":", "it is empty"},
        {"echo hello", "it is not JSON"},
        {"echo '{\"a\": 1}'", "no rill_trace_version"},
        {"echo '{\"traceEvents\": 1}'", "a list of events should start"},
        {"echo '[{\"ph\":\"X\",\"ts\":1,\"dur\":1}]'", "no rill_trace_version"},
        {"iconv -f utf8 -t utf16 run.json", "UTF-16"},
        {"sed 's/version\":1/version\":3/' run.json",
         "its format has version 3, and this Rill reads up to version 2"},
    };
    store_diamond();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        EXPECT_EQ(run("%s >bad; rill report bad", cases[i][0]), 1);
        EXPECT_TEXT(errors, cases[i][1]);
        EXPECT(!*out);
    }
    EXPECT(run("rill report missing") == 1 && strstr(errors, "missing: No such file"));
    EXPECT(run("rill report .") == 1 && strstr(errors, "Is a directory"));
    EXPECT(run("rill report run.json --html /dev/full") == 1 && strstr(errors, "No space"));
    EXPECT(run("rill report run.json --dot ./run.json") == 2 && strstr(errors, "overwrite"));
    EXPECT(run("rill report run.json --dot") == 2 && run("rill report") == 2);
}

TEST(a_trace_cut_anywhere_is_reported_as_far_as_it_goes)
{
    store_diamond();
    for (size_t size = 120; size < sizeof diamond - 3; size += 37) {
        EXPECT_EQ(run("head -c %zu run.json >cut; rill report cut --json", size), 0);
        EXPECT(strstr(errors, "warning") && strstr(out, "\"complete\": false"));
    }
    EXPECT(run("head -n 7 run.json >cut; rill report cut") == 0 && strstr(out, "tasks 3,"));
    EXPECT(run("sed 's/events\":0/events\":12/' run.json >lossy; rill report lossy") == 0 &&
           strstr(out, "DROPPED 12"));
}

TEST_IF(a_crash_leaves_what_was_waited_for, NOT_SANITIZED)
{
    scratch("");
    if (fork() == 0) {
        RECORD(.workers = 2);
        for (int i = 0; i < 10; i++)
            submit_nap(group, "nap", 5, NULL, 0);
        OK(rill_wait(group));
        raise(SIGKILL);
    }
    wait(NULL);
    make_report();
    EXPECT(figure(report, "tasks") == 10 && strstr(errors, "cut short"));
}

/* Wrong digits make cycles, spans that overlap, and ids that are missing or repeated. */
TEST(no_damage_upsets_it)
{
    store_diamond();
    char *sound = read_file(scratch("run.json"));
    uint64_t seed = 1;
    for (int round = 0; round < 40; round++) {
        char *text = strdup(sound);
        for (char *c = strchr(text + 100, '\n'); *c; c++)
            if (*c >= '1' && *c <= '9' && random_below(&seed, 3) == 0)
                *c = (char)('1' + random_below(&seed, 5));
        write_file(scratch("bad"), text, strlen(text));
        free(text);
        EXPECT_THAT(
            run("sed '%s' bad | rill report /dev/stdin --dot g.dot --html g.html",
                round % 4 ? "s/after\":.1.}/after\":[5],\"parent\":5}/" : "s/0000,/e300,/") == 0,
            "%s", errors);
    }
    free(sound);
}

/* The same for what version 2 has added. */
TEST(no_damage_to_absences_data_or_copies_upsets_it)
{
    static const char *const names[] = {"one-mutex",    "busy-machine",  "one-buffer",
                                        "from-op-read", "wrapped-table", "large-sums"};
    copy_samples("gallery");
    uint64_t seed = 2;
    for (size_t round = 0; round < 6 * COUNT_OF(names); round++) {
        EXPECT_EQ(
            run("gzip -dc \"$(ls gallery/%s.* | tail -n 1)\" >bad", names[round % COUNT_OF(names)]),
            0);
        char *text = read_file(scratch("bad"));
        for (char *c = strchr(text + 100, '\n'); *c; c++)
            if (*c >= '1' && *c <= '9' && random_below(&seed, 8) == 0)
                *c = (char)('1' + random_below(&seed, 9));
        write_file(scratch("bad"), text, strlen(text));
        free(text);
        EXPECT_THAT(run("sed '%s' bad | rill report /dev/stdin --html g.html",
                        round < 4 * COUNT_OF(names) ? ""
                        : round < 5 * COUNT_OF(names)
                            ? "s/\\([sdh]\":[0-9][0-9.]*\\)/\\1e99/g"
                            : "s/\\([sdh]\":\\)[0-9.][0-9.]*/\\10/g") == 0,
                    "%s", errors);
    }
}

TEST(names_stay_text_everywhere)
{
    static const char name[] = "\"]; x\\ &lt;</script><!--\n\033[2J";
    RECORD(.workers = 2);
    submit_nap(group, name, 30, NULL, 0);
    make_report();
    EXPECT(entry_in("critical_path", "name", name));
    EXPECT_EQ(run("rill report run.json --compare run.json && rill report run.json --dot g.dot "
                  "--html g.html"),
              0);
    EXPECT(!strchr(out, '\033') && strstr(out, "\\x0a\\x1b[2J"));
    EXPECT_EQ(run("cat g.dot"), 0);
    EXPECT_TEXT(out, "label=\"\\\"]; x\\\\ &amp;lt;</script><!--\\\\x0a\\\\x1b[2J\\n");
    EXPECT(run("grep -c -e '</script>' -e '<!--' g.html") == 0 && !strcmp(out, "3\n"));
}
