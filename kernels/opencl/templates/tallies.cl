/* A Tally is a Total that cannot leave its range, for the floats that need one. Tallies are slower
 * to combine, so a reduction tries plain Totals first, and keeps each that IS_SOUND. */
#if (defined(SUM) || defined(PROD)) && (defined(FLOATING) || defined(COMPLEX))

/* It has a PLAIN Total and a SCALED one. Oclgrind can follow neither a struct nor half a vector. */
#ifdef COMPLEX
#ifdef DOUBLES
#define Tally double4
#else
#define Tally float4
#endif
#define PLAIN(t) ((Total)((t).s0, (t).s1))
#define SCALED(t) ((Total)((t).s2, (t).s3))
#define IS_FINITE(z) (isfinite((z).x) && isfinite((z).y))
#define SIZE_OF(z) fmax(fabs((z).x), fabs((z).y))
#define REAL_PART(z) (z).x
#else
#define Tally PASTE(Total, 2)
#define PLAIN(t) (t).s0
#define SCALED(t) (t).s1
#define IS_FINITE isfinite
#define SIZE_OF fabs
#define REAL_PART(z) (z)
#endif

INLINE Tally paired(Total plain, Total scaled)
{
#ifdef COMPLEX
    return (Tally)(plain.x, plain.y, scaled.x, scaled.y);
#else
    return (Tally)(plain, scaled);
#endif
}

#if defined(PROD)

/* The product is PLAIN times 2 to the power of SCALED, or of its real part. */
#define IS_SOUND(total) (IS_FINITE(total) && isnormal(SIZE_OF(total)))

INLINE Tally normalised(Total total, Total exponent)
{
    bool is_modest = SIZE_OF(total) > SMALL && SIZE_OF(total) < LARGE;
    if (is_modest || !IS_FINITE(total) || SIZE_OF(total) == 0)
        return paired(total, exponent);
    int own = ilogb(SIZE_OF(total));
    return paired(ldexp(total, -own), exponent + (Total)(own));
}

INLINE Tally tally_of(Total total)
{
    return normalised(total, (Total)(0));
}

INLINE Tally merge(Tally a, Tally b)
{
    return normalised(combine(PLAIN(a), PLAIN(b)), SCALED(a) + SCALED(b));
}

INLINE Total total_in(Tally t PARAMETERS)
{
    int exponent = clamp(convert_int_sat(REAL_PART(SCALED(t))), -4096, 4096);
    return exponent ? ldexp(PLAIN(t), exponent) : PLAIN(t);
}

#elif defined(DOT)

/* The two halves of a sum in wide.cl. */
#define IS_SOUND IS_FINITE

INLINE Tally tally_of(Total total)
{
    Total plain = IDENTITY, scaled = 0;
    wide_add(&plain, &scaled, total, (Total)(1));
    return paired(plain, scaled);
}

INLINE Tally tally_of_product(const Value factors[2])
{
    Total plain = IDENTITY, scaled = 0;
    wide_add_product(&plain, &scaled, factors[0], factors[1]);
    return paired(plain, scaled);
}

INLINE Tally merge(Tally a, Tally b)
{
    return paired(PLAIN(a) + PLAIN(b), SCALED(a) + SCALED(b));
}

INLINE Total total_in(Tally t PARAMETERS)
{
    return wide_value(PLAIN(t), SCALED(t));
}

#elif defined(SQUARES)

/* SCALED is the same sum of values times SMALL * SMALL if PLAIN is not finite, and of values
 * times LARGE * LARGE if it is below LEAST. */
#define IS_SOUND(total) (isfinite(total) && (total) >= LEAST)
#define LOWERED(t) \
    (isfinite(PLAIN(t)) ? PLAIN(t) * (SMALL * SMALL) * (SMALL * SMALL) : SCALED(t))

INLINE Tally tally_of(Total total)
{
    return paired(total, (Total)(0));
}

INLINE Tally merge(Tally a, Tally b)
{
    Total sum = PLAIN(a) + PLAIN(b);
    return paired(sum, isfinite(sum) ? SCALED(a) + SCALED(b) : LOWERED(a) + LOWERED(b));
}

INLINE Total total_in(Tally t PARAMETERS)
{
    Total variance = (IS_SOUND(PLAIN(t)) ? PLAIN(t) : SCALED(t)) / PARAMETER;
    Total scale = IS_SOUND(PLAIN(t)) ? 1 : PLAIN(t) < LEAST ? SMALL * SMALL : LARGE * LARGE;
#ifdef DEVIATION
    return sqrt(variance) * scale;
#else
    return variance * scale * scale;
#endif
}

#else

/* SCALED is the same sum, times SMALL. */
#define IS_SOUND IS_FINITE

INLINE Tally tally_of(Total total)
{
    return paired(total, total * SMALL);
}

INLINE Tally merge(Tally a, Tally b)
{
    return paired(PLAIN(a) + PLAIN(b), SCALED(a) + SCALED(b));
}

INLINE Total total_in(Tally t PARAMETERS)
{
#if defined(MEAN) || defined(OFFSETS)
    return isfinite(PLAIN(t)) ? PLAIN(t) / PARAMETER : SCALED(t) / PARAMETER * LARGE;
#else
    return isfinite(PLAIN(t)) ? PLAIN(t) : SCALED(t) * LARGE;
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
