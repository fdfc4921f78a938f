#include "kernels/opencl/blas/search.h"

#include "kernels/opencl/blas/calls.h"
#include "kernels/opencl/blas/parameters.h"
#include "kernels/opencl/blas/routines.h"
#include "kernels/opencl/blas/trial.h"
#include "kernels/opencl/blas/verdicts.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_TRIED = 512, RUNS = 4 };
static const double LEAST_GAIN = 1.03; /* less may be noise */

struct search {
    struct device *device;
    size_t size; /* of the matrices that are timed */
    double deadline, costliest;
    struct parameters tried[MOST_TRIED];
    size_t n_tried, n_rejected;
    struct parameters best;
    struct parameters standby; /* verified; for this process, should CLBlast's own stay the best */
    double first_time, best_time, standby_time; /* infinite while nothing has been right */
};

/* A step to a neighbour: sizes are doubled or halved together, and switches are flipped. */
#define BIT(parameter) (1U << (parameter))
static const unsigned moves[] = {
    BIT(MWG) | BIT(VWM),
    BIT(NWG) | BIT(VWN),
    BIT(MWG),
    BIT(NWG),
    BIT(MWG) | BIT(NWG),
    BIT(MWG) | BIT(MDIMC) | BIT(MDIMA),
    BIT(NWG) | BIT(NDIMC) | BIT(NDIMB),
    BIT(MDIMC) | BIT(MDIMA),
    BIT(NDIMC) | BIT(NDIMB),
    BIT(VWM),
    BIT(VWN),
    BIT(KWG),
    BIT(KWI),
    BIT(KREG),
    BIT(SA) | BIT(SB),
    BIT(SA),
    BIT(SB),
    BIT(STRM),
    BIT(STRN),
    BIT(MDIMA),
    BIT(NDIMB),
};

static struct parameters moved(struct parameters from, unsigned move, bool up)
{
    for (unsigned i = 0; i < N_PARAMETERS; i++)
        if (move & BIT(i))
            from.of[i] = i >= SA && i <= STRN ? !from.of[i] : up ? from.of[i] * 2 : from.of[i] / 2;
    return from;
}

static double now(const struct search *search)
{
    return (double)search->device->host->now() * 1e-9;
}

static bool is_new(const struct search *search, const struct parameters *candidate)
{
    for (size_t i = 0; i < search->n_tried; i++)
        if (parameters_equal(candidate, &search->tried[i]))
            return false;
    return true;
}

static bool next_candidate(const struct search *search, struct parameters *candidate)
{
    for (size_t i = 0; parameters_suggest(search->device, SINGLE, i, candidate); i++)
        if (is_new(search, candidate))
            return true;
    const struct parameters *from = are_set(&search->best) ? &search->best : &search->standby;
    for (size_t i = 0; i < 2 * COUNT_OF(moves); i++) {
        /* Carrying on round the list gives every move a turn, however often the best changes. */
        size_t turn = (search->n_tried + i) % (2 * COUNT_OF(moves));
        *candidate = moved(*from, moves[turn % COUNT_OF(moves)], turn < COUNT_OF(moves));
        if (parameters_valid(search->device, SINGLE, candidate) && is_new(search, candidate))
            return true;
    }
    return false;
}

/* Large enough to fill the device, but no slower than that needs. */
static void choose_size(struct search *search)
{
    const struct device *device = search->device;
    size_t largest = device->is_cpu ? 1024 : 2048;
    for (double seconds; search->size < largest; search->size *= 2) {
        size_t bytes = 4 * search->size * search->size * sizeof(float); /* of the next size */
        if (bytes > device->largest_buffer || 3 * bytes > device->memory ||
            (!trial_time(search->device, search->size, 2, &seconds) && seconds > 0.03))
            break;
    }
}

/* With the parameters in effect. Infinite if they fail, or are wrong. */
static double time_in_effect(const struct search *search)
{
    double seconds;
    return trial_time(search->device, search->size, RUNS, &seconds) ? INFINITY : seconds;
}

static double time_of(const struct search *search, const struct parameters *parameters)
{
    return blas_choose(search->device, SINGLE, parameters) ? time_in_effect(search) : INFINITY;
}

static void time_start(struct search *search)
{
    struct device *device = search->device;
    search->tried[search->n_tried++] = search->best = routine_of(device, SINGLE)->parameters;
    bool right = !trial_verify(device, SINGLE);
    choose_size(search);
    search->first_time = search->best_time = right ? time_in_effect(search) : INFINITY;
    search->n_rejected += isinf(search->best_time) != 0;
}

static void try_candidate(struct search *search, const struct parameters *candidate)
{
    struct device *device = search->device;
    search->tried[search->n_tried++] = *candidate;
    bool right = blas_choose(device, SINGLE, candidate) && !trial_verify(device, SINGLE);
    double seconds = right ? time_in_effect(search) : INFINITY;
    search->n_rejected += isinf(seconds) != 0;
    /* Clocks and other programs vary, so a challenger meets the best again, turn about. */
    if (seconds < search->best_time && isfinite(search->best_time) && are_set(&search->best)) {
        for (int round = 0; round < 2 && isfinite(seconds); round++) {
            search->best_time = fmin(search->best_time, time_of(search, &search->best));
            double again = time_of(search, candidate);
            seconds = isinf(again) ? again : fmin(seconds, again);
        }
    }
    if (seconds < search->standby_time)
        search->standby = *candidate, search->standby_time = seconds;
    if (seconds * LEAST_GAIN < search->best_time)
        search->best = *candidate, search->best_time = seconds;
}

/* Leaves verified parameters in effect, or else none that anyone will trust. */
static void adopt_best(struct search *search)
{
    struct device *device = search->device;
    bool own = !are_set(&search->best);
    if (own && search->n_tried <= 1)
        return;
    if (isfinite(own ? search->standby_time : search->best_time) &&
        blas_choose(device, SINGLE, own ? &search->standby : &search->best)) {
        verdict_remember(device, SINGLE, RIGHT);
        return;
    }
    *routine_of(device, SINGLE) = (struct blas_routine){.verdict = WRONG};
    blas_disown(device, SINGLE);
}

static void explore(struct search *search)
{
    double start = now(search);
    if (blas_lock(search->device, SINGLE))
        time_start(search);
    for (struct parameters candidate;; try_candidate(search, &candidate)) {
        search->costliest = fmax(search->costliest, now(search) - start);
        start = now(search);
        if (start + search->costliest > search->deadline || search->n_tried == MOST_TRIED ||
            !next_candidate(search, &candidate))
            break;
    }
    adopt_best(search);
    blas_unlock(search->device);
}

static void write_report(const struct search *search, double seconds, FILE *report)
{
    char words[PARAMETERS_TEXT];
    parameters_write(&search->best, words);
    double work = 2e-9 * pow((double)search->size, 3);
    fprintf(report,
            "float32 matmul %zu: %.1f GFLOP/s before, %.1f after\n"
            "tried %zu in %.0f s, of which %zu failed or were wrong\n"
            "parameters: %s\n",
            search->size, work / search->first_time, work / search->best_time, search->n_tried,
            seconds, search->n_rejected, *words ? words : "CLBlast's own");
}

rill_status blas_tune(struct device *device, double seconds, FILE *report)
{
    /* The first set may be in the driver's cache, and so says little about a compile's cost. */
    struct search search = {device,
                            .size = device->is_cpu ? 256 : 1024,
                            .costliest = device->is_pocl ? 10 : 2,
                            .first_time = INFINITY,
                            .best_time = INFINITY,
                            .standby_time = INFINITY};
    double start = now(&search);
    search.deadline = start + seconds;
    explore(&search);
    if (isinf(search.best_time))
        return device->host->fail(RILL_ERR_DEVICE,
                                  "CLBlast failed or was wrong with every set of parameters (%zu "
                                  "tried); products will use Rill's own kernel",
                                  search.n_tried);
    rill_status status = parameters_store(device, &search.best);
    if (status)
        return status;
    write_report(&search, now(&search) - start, report);
    return RILL_OK;
}
