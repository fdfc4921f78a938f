/* GELU in the type Operand. Three floats make 1 / sqrt(2), so that no double is named. */
#define ROOT_HALF ((Operand)0x1.6a09e6p-1f + 0x1.9fcef4p-27f - 0x1.b7ba68p-52f)
#define ROOT_HALF_REST (0x1.6a09e6p-1f - ROOT_HALF + 0x1.9fcef4p-27f - 0x1.b7ba68p-52f)

/* In its tail erfc() magnifies the rounding of its argument, so that is taken off again. */
#define LOST(x) (fma(x, ROOT_HALF, -((x) * ROOT_HALF)) + (x) * ROOT_HALF_REST)
#define TAIL(x) (erfc((x) * ROOT_HALF) * ((x) > 1 ? 1 - 2 * (x) * ROOT_HALF * LOST(x) : 1))
#define GELU(a) ((a) < -40 ? -0.0f : (a) * (TAIL(-(a)) / 2))
