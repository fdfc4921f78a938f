/* Division that rounds down, and whole powers. `rest` is what division towards zero leaves. */
#define OPPOSED(rest, b) ((rest) != 0 && ((rest) < 0) != ((b) < 0))
#define REMAINDER(a, b) \
    (fmod(a, b) == 0 ? copysign(fmod(a, b), b) : fmod(a, b) + (OPPOSED(fmod(a, b), b) ? b : 0))
/* The exact residue shows whether the division rounded up to a whole number. */
#define QUOTIENT(a, b) \
    (floor(a / b) - (isfinite(b) && isfinite(a / b) && OPPOSED(fma(-floor(a / b), b, a), b) && \
                     fabs(a / b) <= (sizeof(a) == 8 ? 0x1p53f : 0x1p24f)))

/* Dividing by 0 traps, as may dividing by -1, even where the result is not used. */
#define IS_MINUS_ONE(b) ((b) < 0 && (b) == -1)
#define SAFE(b) ((b) == 0 || IS_MINUS_ONE(b) ? 1 : (b))
#define WHOLE_REMAINDER(a, b) (a % SAFE(b) + (OPPOSED(a % SAFE(b), b) ? b : 0))
#define WHOLE_QUOTIENT(a, b) \
    (b == 0 ? 0 : IS_MINUS_ONE(b) ? -(ulong)a : a / SAFE(b) - OPPOSED(a % SAFE(b), b))

static ulong whole_power(ulong base, ulong exponent)
{
    ulong power = 1;
    for (; exponent; exponent >>= 1, base *= base)
        power *= exponent & 1 ? base : 1;
    return power;
}
