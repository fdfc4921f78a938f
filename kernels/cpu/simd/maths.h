/* The maths functions of float and double, without branches or look-ups, so that loops over them
 * vectorise. docs/accuracy.md has their errors.
 *
 * The headers included below are written in terms of `real`, and are read once for each type.
 * Their coefficients are minimax fits by the Remez exchange, with the lowest power first. Each fit
 * is weighted by its effect on the relative error of the function that uses it.
 */
#ifndef KERNELS_CPU_SIMD_MATHS_H
#define KERNELS_CPU_SIMD_MATHS_H

#include "base/util.h"
#include "kernels/cpu/simd/types.h"

#include <float.h>
#include <math.h>

/* OWN(exp) is exp_float or exp_double. PICK(for float, for double) is one of its arguments, and
 * TERMS((for float), (for double)) is one of two lists of coefficients. */
#define OWN(name) JOIN(name, real)
#define LISTED(...) \
    {               \
        __VA_ARGS__ \
    }
#define LIST_OF(list) LISTED list
#define TERMS(single, twice) LIST_OF(PICK(single, twice))

/* Each header uses some of those before it. */
#define real double
#define PICK(single, twice) twice
#include "kernels/cpu/simd/real.h"

#include "kernels/cpu/simd/exponentials.h"
#include "kernels/cpu/simd/logarithms.h"
#include "kernels/cpu/simd/normal.h"
#include "kernels/cpu/simd/powers.h"
#include "kernels/cpu/simd/trigonometry.h"
#undef real
#undef PICK

#define real float
#define PICK(single, twice) single
#include "kernels/cpu/simd/real.h"

#include "kernels/cpu/simd/exponentials.h"
#include "kernels/cpu/simd/logarithms.h"
#include "kernels/cpu/simd/normal.h"
#include "kernels/cpu/simd/powers.h"
#include "kernels/cpu/simd/trigonometry.h"
#undef real
#undef PICK

#undef word
#undef magnitude
#undef with_sign
#undef root
#undef to_bits
#undef from_bits
#undef at_most
#undef at_least
#undef mad
#undef product_error

/* The version of a function for the type of x. */
/* clang-format off */
#define MATHS(name, x) _Generic((x), float: name##_float, double: name##_double)
/* clang-format on */

#endif
