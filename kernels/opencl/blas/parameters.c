#include "kernels/opencl/blas/parameters.h"

#include <clblast_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEADING "rill-tuning 1\n"
#define AS_NAME(name) #name,
const char *const parameter_names[N_PARAMETERS] = {EACH_PARAMETER(AS_NAME)};

enum { ANY_GPU = 0, ANY_CPU = 1 }; /* beside the vendors */

/* The first set for a CPU is the default on PoCL, where it is about four times as fast as CLBlast's
 * own. Those for GPUs follow from their registers and local memory, and have not been measured. */
static const struct {
    cl_uint vendor;
    struct parameters parameters;
} suggestions[] = {
    /* GEMMK, MWG NWG KWG, MDIMC NDIMC, MDIMA NDIMB, VWM VWN, SA SB, STRM STRN, KWI KREG */
    {ANY_CPU, {{0, 64, 32, 32, 4, 4, 4, 4, 8, 8, 0, 0, 0, 0, 2, 1}}},
    {ANY_CPU, {{0, 64, 64, 32, 2, 8, 2, 8, 16, 8, 0, 0, 0, 0, 2, 1}}},
    {ANY_CPU, {{0, 128, 64, 32, 8, 8, 8, 8, 16, 8, 0, 0, 0, 0, 2, 1}}},
    {ANY_CPU, {{0, 32, 32, 32, 2, 8, 2, 8, 8, 4, 0, 0, 0, 0, 2, 1}}},
    {NVIDIA, {{0, 128, 128, 16, 16, 16, 32, 32, 4, 4, 1, 1, 1, 1, 8, 1}}},
    {NVIDIA, {{0, 128, 64, 16, 16, 8, 32, 16, 4, 4, 1, 1, 1, 1, 8, 1}}},
    {NVIDIA, {{0, 128, 128, 32, 8, 16, 32, 32, 4, 4, 1, 1, 1, 1, 2, 1}}},
    {AMD, {{0, 128, 128, 16, 16, 16, 16, 16, 4, 4, 1, 1, 1, 1, 2, 1}}},
    {AMD, {{0, 64, 64, 16, 8, 8, 16, 16, 4, 4, 1, 1, 0, 0, 2, 1}}},
    {INTEL, {{1, 64, 64, 1, 8, 8, 8, 8, 4, 4, 0, 0, 0, 0, 1, 4}}},
    {INTEL, {{1, 64, 64, 1, 16, 8, 16, 8, 4, 4, 0, 0, 0, 0, 1, 4}}},
    {INTEL, {{0, 64, 64, 32, 8, 8, 8, 8, 4, 4, 0, 0, 0, 0, 2, 1}}},
    {ANY_GPU, {{0, 64, 64, 16, 16, 16, 16, 16, 4, 4, 1, 1, 0, 0, 2, 1}}},
    {ANY_GPU, {{0, 64, 64, 32, 8, 8, 8, 8, 4, 4, 1, 1, 1, 1, 2, 1}}},
    {ANY_GPU, {{0, 32, 32, 16, 8, 8, 8, 8, 2, 2, 1, 1, 0, 0, 2, 1}}},
    {ANY_GPU, {{0, 16, 16, 16, 4, 4, 4, 4, 4, 4, 0, 0, 0, 0, 2, 1}}},
};

bool parameters_equal(const struct parameters *a, const struct parameters *b)
{
    return !memcmp(a, b, sizeof *a);
}

bool tiles_corrupt(bool gemmk, bool square)
{
    enum {
        RELEASE =
            (CLBLAST_VERSION_MAJOR * 100 + CLBLAST_VERSION_MINOR) * 100 + CLBLAST_VERSION_PATCH
    };
    return gemmk && !square && RELEASE < 10603;
}

static bool in_range(const size_t p[N_PARAMETERS])
{
    static const size_t largest[N_PARAMETERS] = {1,  256, 256, 128, 64, 64, 64, 64,
                                                 16, 16,  1,   1,   1,  1,  16, 16};
    for (size_t i = 0; i < N_PARAMETERS; i++) {
        bool is_size = largest[i] > 1;
        if (p[i] > largest[i] || (is_size && (!p[i] || p[i] & (p[i] - 1))))
            return false;
    }
    return true;
}

/* Every tile must divide among the work-items that compute it, and among those that load it. */
static bool divides_evenly(const size_t p[N_PARAMETERS])
{
    size_t items = p[MDIMC] * p[NDIMC];
    if (p[MWG] % (p[MDIMC] * p[VWM]) || p[NWG] % (p[NDIMC] * p[VWN]) || p[KWG] % p[KWI] ||
        p[MWG] % (p[MDIMA] * p[VWM]) || p[NWG] % (p[NDIMB] * p[VWN]))
        return false;
    if (p[GEMMK])
        return p[KWG] == 1 && p[KREG] % p[VWN] == 0 && p[MDIMA] == p[MDIMC] &&
               p[NDIMB] == p[NDIMC] && !(p[SA] | p[SB] | p[STRM] | p[STRN]);
    return p[KREG] == 1 && items >= p[MDIMA] && items >= p[NDIMB] &&
           (!p[SA] || p[KWG] % (items / p[MDIMA]) == 0) &&
           (!p[SB] || p[KWG] % (items / p[NDIMB]) == 0);
}

bool parameters_valid(const struct device *device, const struct precision *precision,
                      const struct parameters *parameters)
{
    enum { MOST_SUMS = 256 }; /* for each work-item; more only spill, and compile for minutes */
    const size_t *p = parameters->of;
    size_t items = p[MDIMC] * p[NDIMC];
    return in_range(p) && divides_evenly(p) && !tiles_corrupt(p[GEMMK], p[MWG] == p[NWG]) &&
           items <= device->group_size && p[MWG] * p[NWG] <= MOST_SUMS * items &&
           (precision->parts == 1 || (p[VWM] <= 8 && p[VWN] <= 8)) &&
           (p[SA] * p[MWG] + p[SB] * p[NWG]) * p[KWG] * element_size(precision) <=
               device->local_memory;
}

bool parameters_suggest(const struct device *device, const struct precision *precision,
                        size_t index, struct parameters *parameters)
{
    cl_uint vendor = device->is_cpu ? ANY_CPU : device->vendor->id;
    for (size_t i = 0; i < COUNT_OF(suggestions); i++) {
        struct parameters next = suggestions[i].parameters;
        if ((suggestions[i].vendor == vendor || suggestions[i].vendor == ANY_GPU) &&
            parameters_valid(device, precision, &next) && index-- == 0) {
            *parameters = next;
            return true;
        }
    }
    return false;
}

void parameters_write(const struct parameters *parameters, char text[PARAMETERS_TEXT])
{
    *text = '\0';
    for (size_t i = 0, used = 0; are_set(parameters) && i < N_PARAMETERS; i++)
        used += (size_t)snprintf(text + used, PARAMETERS_TEXT - used, "%s%s=%zu", i ? " " : "",
                                 parameter_names[i], parameters->of[i]);
}

/* All of the parameters, or none. */
static bool parse(char *text, struct parameters *parameters)
{
    unsigned seen = 0;
    for (char *rest, *word = strtok_r(text, " \n", &rest); word;
         word = strtok_r(NULL, " \n", &rest)) {
        char *value = strchr(word, '='), *end;
        if (!value)
            return false;
        *value++ = '\0';
        for (size_t i = 0; i < N_PARAMETERS; i++) {
            if (strcmp(word, parameter_names[i]) != 0)
                continue;
            parameters->of[i] = strtoul(value, &end, 10);
            if (end == value || *end)
                return false;
            seen |= 1U << i;
        }
    }
    return !seen || (seen == (1U << N_PARAMETERS) - 1 && are_set(parameters));
}

bool parameters_load(const struct device *device, struct parameters *parameters)
{
    struct parameters found = {{0}};
    char *text = cache_load(device, "tuning", SINGLE->routine, &(size_t){0});
    bool usable = text && !strncmp(text, HEADING, strlen(HEADING)) &&
                  parse(text + strlen(HEADING), &found) &&
                  (!are_set(&found) || parameters_valid(device, SINGLE, &found));
    free(text);
    if (usable)
        *parameters = found;
    return usable;
}

rill_status parameters_store(const struct device *device, const struct parameters *parameters)
{
    char words[PARAMETERS_TEXT], text[sizeof HEADING + PARAMETERS_TEXT];
    parameters_write(parameters, words);
    int length = snprintf(text, sizeof text, HEADING "%s\n", words);
    return cache_store(device, "tuning", SINGLE->routine, text, (size_t)length);
}
