/* The line on a terminal that shows how far a run is. */
#include "tools/run/run.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* The batch counts whole files, but one that is cut into pieces may take most of the run. The
 * cursor rests at the start of the line, so that any message replaces it. */
void show_progress(const rill_batch_progress *progress, void *context)
{
    struct progress *it = &((struct job *)context)->progress;
    uint64_t tried = progress->done + progress->failed;
    if (!it->has_begun)
        *it = (struct progress){true, isatty(STDERR_FILENO), now(), tried};
    if (it->is_shown)
        fputs("\033[K", stderr);
    if (!it->is_shown || progress->is_last)
        return;
    fprintf(stderr, "%" PRIu64 " of %" PRIu64 " files", tried, progress->total);
    if (it->pieces)
        fprintf(stderr, " and %" PRIu64 " of %" PRIu64 " pieces", it->pieces_done, it->pieces);
    double part = it->pieces ? (double)it->pieces_done / (double)it->pieces : 0;
    double rate = ((double)(tried - it->tried_before) + part) / (now() - it->begun_at);
    if (rate > 0) {
        int64_t left = (int64_t)(((double)(progress->total - tried) - part) / rate) + 1;
        if (!it->pieces)
            fprintf(stderr, ", %.1f a second", rate);
        fprintf(stderr, ", %" PRId64 ":%02" PRId64 " left", left / 60, left % 60);
    }
    fputc('\r', stderr);
}
