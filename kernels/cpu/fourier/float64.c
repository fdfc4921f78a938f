/* The loops of loops.h, in float64. */
#define REAL_BITS 64
#include "kernels/cpu/fourier/butterflies.h"
#include "kernels/cpu/fourier/moves.h"
#include "kernels/cpu/fourier/twiddles.h"

const struct fourier_loops FOR_THIS_ISA(fourier64) = {MOVES, BUTTERFLIES, TWIDDLES};
