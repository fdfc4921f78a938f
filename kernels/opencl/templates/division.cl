/* Division that rounds down, and whole powers. `rest` is what division towards zero leaves. */
#define OPPOSED(rest, b) ((rest) != 0 && ((rest) < 0) != ((b) < 0))
#define REMAINDER(a, b) \
    (fmod(a, b) == 0 ? copysign(fmod(a, b), b) : fmod(a, b) + (OPPOSED(fmod(a, b), b) ? b : 0))

/* The exact residue shows whether a whole number is above the true quotient. A division may round
 * up to one. Unless it is correctly rounded, it may also fall short, as 41 * (1 / 41) does. */
#define IS_ABOVE(whole, a, b) OPPOSED(fma(-(whole), b, a), b)
#ifdef ROUNDS_DIVISION
#define EXCESS(whole, a, b) IS_ABOVE(whole, a, b)
#else
#define EXCESS(whole, a, b) (IS_ABOVE(whole, a, b) - !IS_ABOVE(whole + 1, a, b))
#endif
#define IS_COUNTABLE(q, b) (isfinite(b) && fabs(q) <= (sizeof(q) == 8 ? 0x1p53f : 0x1p24f))
#define QUOTIENT(a, b) (floor(a / b) - (IS_COUNTABLE(a / b, b) ? EXCESS(floor(a / b), a, b) : 0))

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
