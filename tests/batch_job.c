#include "tests/batch_job.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

struct job job;
char output[256], state[256];

static rill_status enter(rill_batch_item *item, int stage)
{
    EXPECT(item->context == &job && (job.in_stage[stage]++ == 0 || stage == COMPUTE));
    if ((uint64_t)++job.calls == job.cancel_at)
        rill_group_cancel(group);
    uint64_t seed = item->index * 3 + (uint64_t)stage;
    if (job.nap_ms > 0 && random_below(&seed, 3) == 0)
        sleep_ms(job.nap_ms * (double)random_below(&seed, 100) / 100);
    job.in_stage[stage]--;
    bool fails = job.fails[stage] && item->index % job.fails[stage] == job.fails[stage] - 1 &&
                 (!job.fail_tries || item->attempt < job.fail_tries);
    return fails ? rill_fail(RILL_ERR_FORMAT, "bad %" PRIu64, item->index) : RILL_OK;
}

static rill_status read_item(rill_batch_item *item)
{
    uint64_t i = item->index;
    int held = ++job.held;
    job.most_held = MAX(job.most_held, held);
    EXPECT(item->position == i / 7 * 28 + i % 7 * (i % 7 + 1) / 2 && *(uint64_t *)item->data == 0);
    if (i == job.length)
        return RILL_END;
    job.reads++;
    item->position += i % 7 + 1;
    item->name = "a\x1b";
    item->bytes = job.bytes[0];
    *(uint64_t *)item->data = i;
    return enter(item, READ);
}

rill_status compute_item(rill_batch_item *item)
{
    job.computes++;
    item->bytes = job.bytes[1];
    rill_status status = enter(item, COMPUTE);
    *(uint64_t *)item->data *= status ? 1 : item->index;
    return status;
}

/* It writes before it fails. */
static rill_status write_item(rill_batch_item *item)
{
    if (job.gate)
        pass_gate(NULL, NULL, job.gate);
    if (item->out)
        fprintf(item->out, "%" PRIu64 "\n", *(uint64_t *)item->data);
    rill_status status = enter(item, WRITE);
    job.writes[item->index % MOST] += !status;
    if (!status && job.side_file)
        dprintf(job.side_file, "%" PRIu64 "\n", *(uint64_t *)item->data);
    return status;
}

static void note_failure(rill_batch_item *item, const rill_batch_failure *failure)
{
    int stage = *failure->stage == 'r' ? READ : *failure->stage == 'c' ? COMPUTE : WRITE;
    EXPECT(failure->status == RILL_ERR_FORMAT && strstr(failure->message, failure->cause));
    snprintf(job.messages[stage], sizeof *job.messages, "%s", failure->message);
    job.failures++;
    if (item->out)
        fputs("-\n", item->out);
}

static void note_progress(const rill_batch_progress *progress, void *context UNUSED)
{
    EXPECT(!job.progress.is_last && progress->done >= job.progress.done);
    job.progress = *progress;
}

static void release_item(rill_batch_item *item UNUSED)
{
    job.held--;
}

const rill_batch *with_the_job(rill_batch *batch)
{
    batch->read = read_item;
    batch->compute = compute_item;
    batch->write = write_item;
    batch->failed = note_failure;
    batch->progress = note_progress;
    batch->release = release_item;
    batch->context = &job;
    batch->random_access = 1;
    batch->item_size = sizeof(uint64_t);
    return batch;
}

void set_job(struct job settings)
{
    job = settings;
    snprintf(output, sizeof output, "%s", scratch("output"));
    snprintf(state, sizeof state, "%s", scratch("state"));
}

rill_status run_job(const rill_batch *batch)
{
    job.progress = (rill_batch_progress){0};
    rill_status status = rill_batch_run(group, batch);
    EXPECT_EQ(job.held, 0);
    return status;
}

bool is_bad(uint64_t index)
{
    for (size_t stage = 0; !job.fail_tries && stage < 3; stage++)
        if (job.fails[stage] && index % job.fails[stage] == job.fails[stage] - 1)
            return true;
    return false;
}

void expect_output(bool ordered)
{
    char *text = read_file(output), *line = text + 2, seen[MOST] = "";
    int64_t dashes = 0;
    EXPECT(!strncmp(text, "#\n", 2));
    for (uint64_t i = 0; i < job.length; i++, line = strchr(line, '\n') + 1) {
        EXPECT_THAT(*line, "the output has %" PRIu64 " lines", i);
        uint64_t index = (uint64_t)llround(sqrt(strtod(line, NULL)));
        dashes += (*line == '-') - is_bad(i);
        EXPECT(*line == '-' ? !ordered || is_bad(i)
                            : index < job.length && !is_bad(index) && !seen[index]++ &&
                                  (!ordered || index == i));
    }
    EXPECT(!*line && dashes == 0);
    free(text);
}

void expect_file(const char *path, const char *text)
{
    char *found = read_file(path);
    EXPECT_THAT(found && !strcmp(found, text), "%s has \"%s\", not \"%s\"", path,
                found ? found : "", text);
    free(found);
}

static int home;

void go_to_scratch(void)
{
    EXPECT((home = open(".", O_RDONLY | O_CLOEXEC)) >= 0 && !chdir(scratch(".")));
}

void leave_scratch(void)
{
    EXPECT(!fchdir(home) && !close(home));
}
