/* Resuming with each kind of `read`: one that seeks for every item, or only for its first. */
#include "batch/files.h"
#include "tests/batch_job.h"
#include "tests/shell.h"

#include <unistd.h>

/* ---- Any reader, under failures and cancels. The input is the alphabet. ---- */

enum { LETTERS = 26 };
enum seeking { ONCE_BY_INDEX, ONCE_BY_POSITION, ONCE_AND_COUNTS_ON, ALWAYS, DECLARED, SEEKINGS };

static struct alphabet {
    enum seeking seeking;
    uint64_t cursor;
    bool has_begun;
    uint32_t bad[3];  /* a bit for each letter that fails in a stage */
    uint32_t hiccups; /* and for each index whose read fails without moving */
    char lagging;     /* its compute lasts until the cancel */
    int writes_left;  /* until a cancel */
    char results[2 * LETTERS];
    size_t n_results;
} alphabet;

static rill_status fail_if_bad(const rill_batch_item *item, int stage)
{
    return alphabet.bad[stage] >> (*(char *)item->data - 'a') & 1 ? RILL_ERR_FORMAT : RILL_OK;
}

static rill_status read_letter(rill_batch_item *item)
{
    struct alphabet *a = &alphabet;
    if (!a->has_begun || a->seeking >= ALWAYS)
        a->cursor = a->seeking == ONCE_BY_INDEX ? item->index : item->position;
    a->has_begun = true;
    if (item->index < LETTERS && a->hiccups >> item->index & 1)
        return RILL_ERR_IO;
    if (a->cursor >= LETTERS)
        return RILL_END;
    *(char *)item->data = (char)('a' + a->cursor++);
    if (a->seeking != ONCE_BY_INDEX)
        item->position = a->seeking == ONCE_AND_COUNTS_ON ? item->position + 1 : a->cursor;
    return fail_if_bad(item, READ);
}

static rill_status compute_letter(rill_batch_item *item)
{
    if (*(char *)item->data != alphabet.lagging)
        return fail_if_bad(item, COMPUTE);
    while (!rill_batch_is_stopping(item))
        sleep_ms(1);
    return RILL_ERR_CANCELLED;
}

static rill_status write_letter(rill_batch_item *item)
{
    if (fail_if_bad(item, WRITE))
        return RILL_ERR_FORMAT;
    if (item->out)
        fputc(*(char *)item->data, item->out);
    EXPECT(alphabet.n_results < LETTERS);
    alphabet.results[alphabet.n_results++] = *(char *)item->data;
    if (!--alphabet.writes_left)
        rill_group_cancel(group);
    return RILL_OK;
}

static void write_dash(rill_batch_item *item, const rill_batch_failure *failure UNUSED)
{
    if (item->out)
        fputc('-', item->out);
}

static uint32_t one_in_eight(uint64_t *seed)
{
    uint64_t bits = random_next(seed);
    return (uint32_t)(bits & bits >> 32 & random_next(seed));
}

static int by_letter(const void *a, const void *b)
{
    return *(const char *)a - *(const char *)b;
}

static void expect_the_alphabet(const rill_batch *batch)
{
    static const char all[] = "abcdefghijklmnopqrstuvwxyz";
    qsort(alphabet.results, alphabet.n_results, 1, by_letter);
    EXPECT_THAT(!strcmp(alphabet.results, all), "it wrote %s", alphabet.results);
    if (batch->output && !batch->unordered)
        expect_file(output, all);
}

/* Three runs go wrong, and the fourth mends everything. */
static void finish_the_alphabet(const rill_batch *batch, enum seeking seeking, uint64_t *seed)
{
    alphabet = (struct alphabet){seeking};
    unlink(state), unlink(output);
    bool may_hiccup = seeking != ONCE_BY_INDEX && !batch->count;
    for (int round = 0; round < 4; round++) {
        for (int stage = 0; stage < 3; stage++)
            alphabet.bad[stage] = round < 3 ? one_in_eight(seed) : 0;
        alphabet.hiccups = may_hiccup && round < 3 ? one_in_eight(seed) : 0;
        alphabet.writes_left = round < 3 ? 1 + (int)random_below(seed, 20) : -1;
        alphabet.has_begun = false;
        rill_status status = rill_batch_run(group, batch);
        EXPECT_THAT(round < 3 ? status != RILL_ERR_INVALID : !status, "%s", rill_last_error());
    }
    expect_the_alphabet(batch);
}

TEST_EACH(a_reader_that_seeks_once_or_always_gives_each_item_once, SEEKINGS, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 2));
    JOB(0);
    char *labels[LETTERS];
    for (size_t i = 0; i < LETTERS; i++)
        labels[i] = "a label";
    uint64_t seed = (uint64_t)variant;
    for (size_t how = 0; how < (test_full ? 600 : 12); how++) {
        size_t ending = how % 4, writing = how % 3;
        const rill_batch *batch =
            RILL_BATCH(.read = read_letter, .compute = compute_letter, .write = write_letter,
                       .failed = write_dash, .item_size = 1, .state = state,
                       .output = writing ? output : NULL, .unordered = writing == 2,
                       .count = ending < 2 ? LETTERS : 0, .names = ending ? NULL : labels,
                       .random_access = variant == DECLARED);
        finish_the_alphabet(batch, variant, &seed);
    }
}

static rill_batch unordered_alphabet(void)
{
    return *RILL_BATCH(.read = read_letter, .compute = compute_letter, .write = write_letter,
                       .item_size = 1, .state = state, .unordered = 1,
                       .random_access = alphabet.seeking == DECLARED);
}

static rill_status resume_alphabet(const rill_batch *batch, uint32_t hiccups)
{
    alphabet.hiccups = hiccups, alphabet.has_begun = false;
    return rill_batch_run(group, batch);
}

TEST_EACH(an_unfinished_item_after_reads_that_failed_in_place_keeps_its_input, SEEKINGS - 1,
          ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 3));
    JOB(0);
    alphabet = (struct alphabet){variant + 1, .hiccups = 0x16, .lagging = 'b', .writes_left = 9};
    const rill_batch batch = unordered_alphabet();
    FAILS(rill_batch_run(group, &batch), RILL_ERR_CANCELLED, "");
    alphabet.lagging = 0;
    OK(resume_alphabet(&batch, 0));
    expect_the_alphabet(&batch);
}

/* The item has failed in compute, or was left unfinished. */
TEST_EACH(a_read_that_fails_in_place_before_done_items_shifts_none, 2 * (SEEKINGS - 1), ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 3));
    JOB(0);
    alphabet = (struct alphabet){variant / 2 + 1, .bad[COMPUTE] = 2, .writes_left = 9,
                                 .lagging = variant % 2 ? 'b' : 0};
    const rill_batch batch = unordered_alphabet();
    FAILS(rill_batch_run(group, &batch), RILL_ERR_CANCELLED, "");
    alphabet.lagging = 0, alphabet.bad[COMPUTE] = 0;
    FAILS(resume_alphabet(&batch, 2), RILL_ERR_IO, "item 1 cannot be read again");
    OK(resume_alphabet(&batch, 0));
    expect_the_alphabet(&batch);
}

static rill_status compute_or_cancel(rill_batch_item *item)
{
    if (item->index == 12)
        rill_group_cancel(group);
    return compute_letter(item);
}

/* The first retry takes input that its failure did not have, and is left unfinished. */
TEST_EACH(a_retry_that_moves_is_recorded_before_the_items_after_it, SEEKINGS - 1, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 3));
    JOB(0);
    alphabet = (struct alphabet){variant + 1, .hiccups = UINT32_MAX};
    rill_batch batch = unordered_alphabet();
    batch.max_failures = 3;
    FAILS(rill_batch_run(group, &batch), RILL_ERR_IO, "stopped after 3");
    alphabet.lagging = 'a', batch.compute = compute_or_cancel;
    FAILS(resume_alphabet(&batch, 0), RILL_ERR_CANCELLED, "");
    alphabet.lagging = 0, batch.compute = compute_letter;
    OK(resume_alphabet(&batch, 0));
    expect_the_alphabet(&batch);
}

TEST(only_the_items_between_those_that_are_missing_are_read_again)
{
    start(NULL);
    JOB(.length = 40, .fails = {0, 15});
    rill_batch batch = *BATCH(TO_FILE, .state = state, .count = 40);
    batch.random_access = 0;
    FAILS(run_job(&batch), RILL_ERR_FORMAT, "2 of 40");
    JOB(.length = 40);
    OK(run_job(&batch));
    EXPECT(job.reads == 16 && job.computes == 2 && job.progress.done == 40);
    expect_output(true);
}

/* ---- Streams ---- */

static struct stream {
    const char *text; /* an item is a word and the space after it */
    uint64_t hiccup;  /* this item's read fails, and does not move */
    bool is_missing, seeks_once, has_begun;
    uint64_t offset;
} stream;

static rill_status read_word(rill_batch_item *item)
{
    if (stream.is_missing || (stream.hiccup && item->index == stream.hiccup))
        return rill_fail(RILL_ERR_IO, "no answer");
    if (!stream.seeks_once || !stream.has_begun)
        stream.offset = item->position;
    stream.has_begun = true;
    const char *word = stream.text + stream.offset;
    if (!*word)
        return RILL_END;
    stream.offset += strcspn(word, " ") + 1;
    if (*word == '!')
        return rill_fail(RILL_ERR_FORMAT, "no word, and no position");
    item->position = stream.offset;
    *(char *)item->data = *word;
    return *word == '?' ? rill_fail(RILL_ERR_FORMAT, "no word") : RILL_OK;
}

static rill_status write_initial(rill_batch_item *item)
{
    fputc(*(char *)item->data, item->out);
    return RILL_OK;
}

static rill_status run_stream(struct stream settings, size_t restart)
{
    stream = settings;
    return rill_batch_run(group, RILL_BATCH(.read = read_word, .write = write_initial,
                                            .failed = write_dash, .item_size = 1, .output = output,
                                            .state = state, .restart = restart));
}
#define START_STREAM(...) run_stream((struct stream){__VA_ARGS__}, 1)
#define RESUME_STREAM(...) run_stream((struct stream){__VA_ARGS__}, 0)

TEST(a_retry_in_a_stream_doubles_and_misplaces_nothing)
{
    start(NULL);
    JOB(0);
    FAILS(START_STREAM("a b c ", .is_missing = true), RILL_ERR_IO, "1000 reads in a row");
    for (int i = 0; i < 2; i++) {
        OK(RESUME_STREAM("a b c "));
        expect_file(output, "abc");
    }

    FAILS(START_STREAM("a b c ", .hiccup = 1), RILL_ERR_IO, "1 of 4");
    expect_file(output, "a-bc");
    OK(RESUME_STREAM("a b c "));
    expect_file(output, "abc");

    FAILS(START_STREAM("a ? c d "), RILL_ERR_FORMAT, "1 of 4");
    FAILS(RESUME_STREAM("a bbb c d "), RILL_ERR_INVALID, "item 1: it no longer ends where it did");
    FAILS(RESUME_STREAM("a "), RILL_ERR_INVALID, "the input now ends before");
    FAILS(RESUME_STREAM("a ? c d ", .seeks_once = true), RILL_ERR_FORMAT, "1 of 4");
    expect_file(output, "a-cd");
    OK(RESUME_STREAM("a b c d "));
    expect_file(output, "abcd");
}

/* Its failure looks like one that had no input, until the items after it come one read late. */
TEST(a_read_that_fails_before_it_sets_the_position_loses_no_item)
{
    start(NULL);
    JOB(0);
    FAILS(START_STREAM("a ! c d ", .seeks_once = true), RILL_ERR_FORMAT, "1 of 4");
    FAILS(RESUME_STREAM("a ! c d ", .seeks_once = true), RILL_ERR_FORMAT, "1 of 4");
    for (int i = 0; i < 2; i++)
        FAILS(RESUME_STREAM("a b c d ", .seeks_once = true), RILL_ERR_INVALID,
              "item 1: the input has changed, or its read failed before it set");
    expect_file(output, "a-cd");
}

TEST(an_item_that_cannot_be_read_again_stops_the_run_and_loses_nothing)
{
    start(NULL);
    JOB(0);
    FAILS(START_STREAM("? b c ? "), RILL_ERR_FORMAT, "2 of 4");
    FAILS(RESUME_STREAM("a b c d ", .hiccup = 1), RILL_ERR_IO,
          "item 1 was done, and cannot be read again: no answer");
    OK(RESUME_STREAM("a b c d "));
    expect_file(output, "abcd");
}

/* In this sample, each of two records covers two failures and their placeholders. */
TEST(failures_that_version_1_recorded_together_are_retried_apart)
{
    start(NULL);
    JOB(0);
    copy_samples("state-1-stream*");
    EXPECT_EQ(run("mv state-1-stream state && mv state-1-stream.output output"), 0);
    FAILS(RESUME_STREAM("? b c d ? f g "), RILL_ERR_FORMAT, "2 of 7 items failed");
    expect_file(output, "-bcd-fg");
    OK(RESUME_STREAM("a b c d e f g "));
    expect_file(output, "abcdefg");
}

/* The sample's first two records, as they would be had both reads failed without moving. */
TEST(reads_that_failed_in_place_in_version_1_double_nothing)
{
    start(NULL);
    JOB(0);
    copy_samples("state-1-stream");
    struct block {
        uint64_t first, count, position;
        uint32_t rest[9], checksum;
    } blocks[3];
    char *sample = read_file(scratch("state-1-stream"));
    memcpy(blocks, sample, sizeof blocks);
    free(sample);
    for (size_t i = 1; i < COUNT_OF(blocks); i++) {
        blocks[i].position -= strlen("? ? ");
        blocks[i].checksum = checksum_after(0, &blocks[i], offsetof(struct block, checksum));
    }
    write_file(state, blocks, sizeof blocks);
    write_file(output, "--c", 3);
    rill_status status = RESUME_STREAM("c d ");
    expect_file(output, "cd");
    OK(status);
}
