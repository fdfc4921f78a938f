/* The loops of loops.h, in float32. */
#define REAL_BITS 32
#include "kernels/cpu/fourier/butterflies.h"
#include "kernels/cpu/fourier/moves.h"
#include "kernels/cpu/fourier/twiddles.h"

const struct fourier_loops FOR_THIS_ISA(fourier32) = {MOVES, BUTTERFLIES, TWIDDLES};
