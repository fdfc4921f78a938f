/* A Tally is a Total that cannot leave its range, for the floats that need one. Tallies are slower
 * to combine, so a reduction tries plain Totals first, and keeps each that IS_SOUND. */
#if (defined(SUM) || defined(PROD)) && (defined(FLOATING) || defined(COMPLEX))

#ifdef COMPLEX
#define IS_FINITE(z) (isfinite((z).x) && isfinite((z).y))
#define SIZE_OF(z) fmax(fabs((z).x), fabs((z).y))
#else
#define IS_FINITE isfinite
#define SIZE_OF fabs
#endif

#if defined(PROD)

typedef struct {
    Total plain;
    long exponent;
} Tally;

#define IS_SOUND(total) (IS_FINITE(total) && isnormal(SIZE_OF(total)))

INLINE Tally normalised(Total plain, long exponent)
{
    if (!(SIZE_OF(plain) > SMALL && SIZE_OF(plain) < LARGE) && IS_FINITE(plain) && SIZE_OF(plain) != 0) {
        int own = ilogb(SIZE_OF(plain));
        plain = ldexp(plain, -own);
        exponent += own;
    }
    Tally tally = {plain, exponent};
    return tally;
}

INLINE Tally tally_of(Total total)
{
    return normalised(total, 0);
}

INLINE Tally merge(Tally a, Tally b)
{
    return normalised(combine(a.plain, b.plain), a.exponent + b.exponent);
}

INLINE Total total_in(Tally t PARAMETERS)
{
    return t.exponent ? ldexp(t.plain, (int)clamp(t.exponent, -4096L, 4096L)) : t.plain;
}

#elif defined(SQUARES)

/* `scaled` is the same sum of values times SMALL * SMALL if `plain` is not finite, and of values
 * times LARGE * LARGE if it is below LEAST. */
typedef struct {
    Total plain, scaled;
} Tally;

#define IS_SOUND(total) (isfinite(total) && (total) >= LEAST)
#define LOWERED(t) (isfinite((t).plain) ? (t).plain * (SMALL * SMALL) * (SMALL * SMALL) : (t).scaled)

INLINE Tally tally_of(Total total)
{
    Tally tally = {total, 0};
    return tally;
}

INLINE Tally merge(Tally a, Tally b)
{
    Total plain = a.plain + b.plain;
    Tally tally = {plain, isfinite(plain) ? a.scaled + b.scaled : LOWERED(a) + LOWERED(b)};
    return tally;
}

INLINE Total total_in(Tally t PARAMETERS)
{
    Total variance = (IS_SOUND(t.plain) ? t.plain : t.scaled) / PARAMETER;
    Total scale = IS_SOUND(t.plain) ? 1 : t.plain < LEAST ? SMALL * SMALL : LARGE * LARGE;
#ifdef DEVIATION
    return sqrt(variance) * scale;
#else
    return variance * scale * scale;
#endif
}

#else

/* `scaled` is the same sum, times SMALL. */
typedef struct {
    Total plain, scaled;
} Tally;

#define IS_SOUND IS_FINITE

INLINE Tally tally_of(Total total)
{
    Tally tally = {total, total * SMALL};
    return tally;
}

INLINE Tally merge(Tally a, Tally b)
{
    Tally tally = {a.plain + b.plain, a.scaled + b.scaled};
    return tally;
}

INLINE Total total_in(Tally t PARAMETERS)
{
#if defined(MEAN) || defined(OFFSETS)
    return isfinite(t.plain) ? t.plain / PARAMETER : t.scaled / PARAMETER * LARGE;
#else
    return isfinite(t.plain) ? t.plain : t.scaled * LARGE;
#endif
}

#endif

#else

#define Tally Total
#define IS_SOUND(total) true
#define tally_of(total) (total)
#define merge combine

INLINE Total total_in(Tally t PARAMETERS)
{
    return t;
}

#endif

#define NOTHING tally_of(IDENTITY)
#define RESULT(tally) OUTCOME(total_in(tally ARGUMENTS))
