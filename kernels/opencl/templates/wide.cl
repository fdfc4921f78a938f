/* Sums of products that cannot overflow, for a Total that is a real or a pair of them. Huge terms
 * are summed apart, in `scaled`. These work on each part of a pair alone. */
#if defined(FLOATING) || defined(COMPLEX)

#ifdef DOUBLES
#define HUGE_TERM 0x1p600
#define DOWN_BY 0x1p-528 /* its square leaves room for 2^32 of the largest products */
#define UP_BY 0x1p528
#else
#define HUGE_TERM 0x1p90f
#define DOWN_BY 0x1p-80f
#define UP_BY 0x1p80f
#endif

/* Only the larger factor is scaled, since the other might underflow. */
INLINE void wide_add(Total *plain, Total *scaled, Total a, Total b)
{
    Total term = a * b, larger = fabs(a) < fabs(b) ? b : a, smaller = fabs(a) < fabs(b) ? a : b;
    *plain += fabs(term) < HUGE_TERM ? term : -(Total)(0);
    *scaled += fabs(term) < HUGE_TERM ? (Total)(0) : larger * DOWN_BY * DOWN_BY * smaller;
}

/* This one does a complex multiplication. */
INLINE void wide_add_product(Total *plain, Total *scaled, Total a, Total b)
{
#ifdef COMPLEX
    wide_add(plain, scaled, (Total)(a.x), b);
    wide_add(plain, scaled, (Total)(-a.y, a.y), (Total)(b.y, b.x));
#else
    wide_add(plain, scaled, a, b);
#endif
}

INLINE Total wide_value(Total plain, Total scaled)
{
    return scaled == 0 ? plain : scaled * UP_BY * UP_BY + plain;
}

#endif
