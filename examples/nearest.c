/* For each test image, find the nearest training image, and count the labels that agree. */
#include "cli.h"
#include "search.h"

enum { BATCH = 1024 };

int main(int argc, char **argv)
{
    struct search search = search_open(argc, argv, true);
    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.device = search.device));
    rill_scope *s = rt ? rill_scope_new(rt) : NULL;
    cli_check(s ? RILL_OK : RILL_ERR_INVALID);
    cli_progress(0, search.total);
    rill_tensor *known[N_KNOWN];
    search_load(&search, s, known);

    for (size_t done = 0, count; done < search.total; done += count) {
        int64_t nearest[BATCH];
        count = smaller(search_batch(&search, BATCH), search.total - done);
        rill_tensor *found = find_nearest(s, read_images(s, &search.test, count), known);
        cli_check(rill_read(found, nearest, count * sizeof *nearest));
        rill_scope_clear(s);
        search_record(&search, done, nearest, count);
    }

    rill_release(known[IMAGES]);
    rill_release(known[HALF_NORMS]);
    rill_scope_free(s);
    cli_check(rill_runtime_free(rt));
    search_close(&search, true);
    return 0;
}
