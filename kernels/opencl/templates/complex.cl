/* Complex products and quotients, with the infinities of C's Annex G. A program has this once for
 * each Real that it uses; LITERAL(name) is then that type's form of a constant such as M_PI. */
#define Complex PASTE(Real, 2)
#define C(name) PASTE(name##_, Complex)
#define PAIR(x, y) ((Complex)((Real)(x), (Real)(y)))

static bool C(is_infinite)(Complex z)
{
    return isinf(z.x) || isinf(z.y);
}

/* Of an infinity, its direction; of anything else, its parts that are numbers. */
static Complex C(tamed)(Complex z)
{
    if (C(is_infinite)(z))
        return copysign(PAIR(isinf(z.x), isinf(z.y)), z);
    return PAIR(isnan(z.x) ? 0 : z.x, isnan(z.y) ? 0 : z.y);
}

INLINE Complex C(plain_product)(Complex a, Complex b)
{
    return PAIR(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

static int C(exponent)(Complex z)
{
    Real size = fmax(fabs(z.x), fabs(z.y));
    return isfinite(size) && size != 0 ? ilogb(size) : 0;
}

static Complex C(scaled)(Complex z, int exponent)
{
    return PAIR(ldexp(z.x, exponent), ldexp(z.y, exponent));
}

static Complex C(multiply)(Complex a, Complex b)
{
    Complex z = C(plain_product)(a, b);
    if (isfinite(z.x + z.y))
        return z;
    if (all(isfinite(a) & isfinite(b))) { /* the parts' products may overflow, and not their sums */
        int of_a = C(exponent)(a), of_b = C(exponent)(b);
        Complex small = C(plain_product)(C(scaled)(a, -of_a), C(scaled)(b, -of_b));
        return isfinite(z) ? z : C(scaled)(small, of_a + of_b);
    }
    if (z.x == z.x || z.y == z.y)
        return z;
    bool infinite = C(is_infinite)(a) || C(is_infinite)(b) || C(is_infinite)(a * b) ||
                    C(is_infinite)(a * b.yx);
    return infinite ? C(plain_product)(C(tamed)(a), C(tamed)(b)) * (Real)INFINITY : z;
}

static Complex C(divide)(Complex a, Complex b)
{
    int above = C(exponent)(a), below = C(exponent)(b);
    Complex c = C(scaled)(PAIR(b.x, -b.y), -below);
    Complex z = C(plain_product)(C(scaled)(a, -above), c) / (c.x * c.x + c.y * c.y);
    if (z.x == z.x || z.y == z.y)
        return C(scaled)(z, above - below);
    if (b.x == 0 && b.y == 0)
        return a * copysign((Real)INFINITY, b.x);
    if (C(is_infinite)(a) && isfinite(b.x) && isfinite(b.y))
        return C(plain_product)(C(tamed)(a), c) * (Real)INFINITY;
    if (C(is_infinite)(b) && isfinite(a.x) && isfinite(a.y))
        return C(plain_product)(C(scaled)(a, -above), C(tamed)(c)) * (Real)0;
    return z;
}
