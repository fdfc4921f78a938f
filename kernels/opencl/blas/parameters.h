/* CLBlast's GEMM parameters: which sets are valid, which are promising, and how one is stored.
 *
 * The stored text is a line "rill-tuning 1", and a line of NAME=VALUE words. Unknown names are
 * skipped, so that a release may add some. With no words, CLBlast's own choice was the fastest. */
#ifndef KERNELS_OPENCL_BLAS_PARAMETERS_H
#define KERNELS_OPENCL_BLAS_PARAMETERS_H

#include "kernels/opencl/blas/precisions.h"

/* Those of CLBlast's Xgemm kernel. */
/* clang-format off */
#define EACH_PARAMETER(X)                                                                 \
    X(GEMMK) X(MWG) X(NWG) X(KWG) X(MDIMC) X(NDIMC) X(MDIMA) X(NDIMB) X(VWM) X(VWN) X(SA) \
    X(SB) X(STRM) X(STRN) X(KWI) X(KREG)
/* clang-format on */
#define AS_ENUMERATOR(name) name,
enum parameter { EACH_PARAMETER(AS_ENUMERATOR) N_PARAMETERS };
enum { PARAMETERS_TEXT = 512 };

extern const char *const parameter_names[N_PARAMETERS];

/* All zero stands for CLBlast's own choice, which its C interface can neither read nor restore. */
struct parameters {
    size_t of[N_PARAMETERS];
};

static inline bool are_set(const struct parameters *parameters)
{
    return parameters->of[MWG] != 0;
}

bool parameters_equal(const struct parameters *a, const struct parameters *b);

/* Whether this CLBlast writes outside its buffers with such tiles. */
bool tiles_corrupt(bool gemmk, bool square);

/* Whether CLBlast's kernel can be built with them, and run on the device. */
bool parameters_valid(const struct device *device, const struct precision *precision,
                      const struct parameters *parameters);

/* Valid sets that are likely to be fast on the device, the likeliest first. False past the last. */
bool parameters_suggest(const struct device *device, const struct precision *precision,
                        size_t index, struct parameters *parameters);

/* NAME=VALUE for each, with spaces between. */
void parameters_write(const struct parameters *parameters, char text[PARAMETERS_TEXT]);

/* The result of tuning. One that is missing, damaged or not valid does not load. */
bool parameters_load(const struct device *device, struct parameters *parameters);
rill_status parameters_store(const struct device *device, const struct parameters *parameters);

#endif
