/* Complex functions, after complex.cl. The inverse ones follow Kahan's "Branch Cuts for Complex
 * Elementary Functions". */
#define ONE ((Real)1)

static Real C(larger_part)(Complex z)
{
    return fmax(fabs(z.x), fabs(z.y));
}

static Complex C(sign)(Complex z)
{
    if (isnan(z.x) || isnan(z.y))
        return PAIR(NAN, NAN);
    if (C(is_infinite)(z))
        return z / (Real)INFINITY;
    z = C(scaled)(z, -C(exponent)(z));
    return z.x == 0 && z.y == 0 ? PAIR(0, 0) : z / hypot(z.x, z.y);
}

static Complex C(sqrt)(Complex z)
{
    if (isinf(z.y))
        return PAIR(INFINITY, z.y);
    if (z.x == 0 && z.y == 0)
        return PAIR(0, z.y);
    int half_exponent = C(exponent)(z) / 2;
    Complex w = C(scaled)(z, -2 * half_exponent);
    Real large = ldexp(sqrt((fabs(w.x) + hypot(w.x, w.y)) / 2), half_exponent);
    Real small = fabs(z.y) / (2 * large);
    return z.x < 0 ? PAIR(small, copysign(large, z.y)) : PAIR(large, copysign(small, z.y));
}

/* `factor` times e to the x, which may be finite though the power is not. */
static Complex C(grown)(Complex factor, Real x)
{
    Real root = exp(x / 2);
    return x > 80 ? factor * root * root : factor * exp(x);
}

static Complex C(exp)(Complex z)
{
    if (z.y == 0)
        return PAIR(exp(z.x), z.y);
    if (isinf(z.x) && !isfinite(z.y))
        return z.x < 0 ? PAIR(0, copysign((Real)0, z.y)) : PAIR(z.x, NAN);
    return C(grown)(PAIR(cos(z.y), sin(z.y)), z.x);
}

static Complex C(expm1)(Complex z)
{
    if (!(fabs(z.x) < 1) || !isfinite(z.y))
        return C(exp)(z) - PAIR(1, 0);
    Real sine = sin(z.y / 2);
    return PAIR(expm1(z.x) * cos(z.y) - 2 * sine * sine + 0, exp(z.x) * sin(z.y));
}

static Real C(log_size)(Complex z)
{
    Real large = C(larger_part)(z), small = fmin(fabs(z.x), fabs(z.y));
    if (large > 0.5f && large < 2 && z.x == z.x && z.y == z.y)
        return log1p(fma(small, small, (large - 1) * (large + 1))) / 2;
    int exponent = large > 0x1p100f ? 2 : large < 0x1p-100f ? -60 : 0;
    z = C(scaled)(z, -exponent);
    return log(hypot(z.x, z.y)) + exponent * LITERAL(M_LN2);
}

static Complex C(log)(Complex z)
{
    return PAIR(C(log_size)(z), atan2(z.y, z.x));
}

static Complex C(log2)(Complex z)
{
    return C(log)(z) * LITERAL(M_LOG2E);
}

static Complex C(log10)(Complex z)
{
    return C(log)(z) * LITERAL(M_LOG10E);
}

static Complex C(log1p)(Complex z)
{
    if (!(hypot(z.x, z.y) < 0.5f))
        return C(log)(PAIR(z.x + 1, z.y));
    return PAIR(log1p(fma(z.y, z.y, fma(z.x, z.x, 2 * z.x))) / 2, atan2(z.y, z.x + 1));
}

/* Small whole powers multiply, so that they are exact where they can be. */
static Complex C(pow)(Complex base, Complex exponent)
{
    Real n = exponent.x;
    if (exponent.y != 0 || n != rint(n) || fabs(n) >= 100)
        return base.x == 0 && base.y == 0 && n > 0 ? PAIR(0, 0)
                                                   : C(exp)(C(multiply)(exponent, C(log)(base)));
    /* The exponents are counted apart, so that nothing overflows on the way. */
    Complex power = PAIR(1, 0);
    int of_power = 0, of_base = 0;
    for (int left = (int)fabs(n); left; left >>= 1, base = C(multiply)(base, base), of_base *= 2) {
        int own = abs(C(exponent)(base)) > 15 ? C(exponent)(base) : 0;
        base = C(scaled)(base, -own);
        of_base += own;
        power = left & 1 ? C(multiply)(power, base) : power;
        of_power += left & 1 ? of_base : 0;
    }
    return n < 0 ? C(scaled)(C(divide)(PAIR(1, 0), power), -of_power) : C(scaled)(power, of_power);
}

/* ---- Hyperbolic functions, and the circular ones by a quarter turn ---- */

static Complex C(sinh)(Complex z)
{
    if (z.y == 0)
        return PAIR(sinh(z.x), z.y);
    if (!isfinite(z.y) && (z.x == 0 || isinf(z.x)))
        return PAIR(z.x == 0 ? z.x : INFINITY, NAN);
    Complex turn = PAIR(cos(z.y), sin(z.y));
    return fabs(z.x) > 80 ? C(grown)(turn * PAIR(copysign(ONE, z.x), 1) / 2, fabs(z.x))
                          : turn * PAIR(sinh(z.x), cosh(z.x));
}

static Complex C(cosh)(Complex z)
{
    if (z.y == 0)
        return PAIR(cosh(z.x), copysign(ONE, z.x) * z.y);
    if (!isfinite(z.y) && (z.x == 0 || isinf(z.x)))
        return z.x == 0 ? PAIR(NAN, 0) : PAIR(INFINITY, NAN);
    Complex turn = PAIR(cos(z.y), sin(z.y));
    return fabs(z.x) > 80 ? C(grown)(turn * PAIR(1, copysign(ONE, z.x)) / 2, fabs(z.x))
                          : turn * PAIR(cosh(z.x), sinh(z.x));
}

static Complex C(tanh)(Complex z)
{
    if (z.y == 0)
        return PAIR(tanh(z.x), z.y);
    if (z.x == 0)
        return PAIR(z.x, tan(z.y));
    if (!isfinite(z.y))
        return isinf(z.x) ? PAIR(copysign(ONE, z.x), copysign((Real)0, z.y)) : PAIR(NAN, NAN);
    if (fabs(z.x) > 20)
        return PAIR(copysign(ONE, z.x), 4 * sin(z.y) * cos(z.y) * exp(-2 * fabs(z.x)));
    Real s = sinh(z.x), c = cos(z.y);
    return PAIR(s * cosh(z.x), c * sin(z.y)) / (s * s + c * c);
}

static Complex C(sin)(Complex z)
{
    return C(sinh)(z.yx).yx;
}

static Complex C(cos)(Complex z)
{
    return C(cosh)(PAIR(-z.y, z.x));
}

static Complex C(tan)(Complex z)
{
    return C(tanh)(z.yx).yx;
}

/* ---- Their inverses ---- */

/* Here 1 is nothing beside z. */
static bool C(is_far)(Complex z)
{
    return C(larger_part)(z) > 0x1p30f;
}

static Complex C(asin)(Complex z)
{
    if (z.x == 0)
        return PAIR(z.x, asinh(z.y));
    if (C(is_far)(z))
        return PAIR(atan2(z.x, fabs(z.y)), copysign(C(log_size)(z) + LITERAL(M_LN2), z.y));
    Complex a = C(sqrt)(PAIR(1 - z.x, -z.y)), b = C(sqrt)(PAIR(1 + z.x, z.y));
    return PAIR(atan2(z.x, fabs(a.x * b.x - a.y * b.y)),
                copysign(asinh(a.x * b.y - a.y * b.x), z.y));
}

static Complex C(acos)(Complex z)
{
    Real angle = z.x == 0       ? LITERAL(M_PI_2)
                 : C(is_far)(z) ? atan2(fabs(z.y), z.x)
                                : 2 * atan2(C(sqrt)(PAIR(1 - z.x, -z.y)).x,
                                            C(sqrt)(PAIR(1 + z.x, z.y)).x);
    return PAIR(angle, -C(asin)(z).y);
}

static Complex C(asinh)(Complex z)
{
    return C(asin)(z.yx).yx;
}

static Complex C(acosh)(Complex z)
{
    Complex w = C(acos)(z);
    return PAIR(fabs(w.y), copysign(w.x, z.y));
}

static Complex C(atanh)(Complex z)
{
    Real x = fabs(z.x), y = z.y, size = hypot(x / 2, y / 2);
    if (x == 0)
        return PAIR(z.x, atan(y));
    if (C(is_far)(z))
        return PAIR(copysign(isinf(size) ? 0 : x / 4 / size / size, z.x),
                    size != size || y != y ? NAN : copysign(LITERAL(M_PI_2), y));
    Real real = x == 1 && fabs(y) < 0x1p-30f ? (LITERAL(M_LN2) - log(fabs(y))) / 2
                                             : log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
    return PAIR(copysign(real, z.x), atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2);
}

static Complex C(atan)(Complex z)
{
    return C(atanh)(z.yx).yx;
}
