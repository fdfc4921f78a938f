/* Sums of products that cannot overflow, for a Total that is a real or a pair of them. Huge terms
 * are summed apart, in `scaled`. These work on each part of a pair alone. */
#ifdef DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define HUGE_TERM 0x1p600
#define DOWN_BY 0x1p-528 /* its square leaves room for 2^32 of the largest products */
#define UP_BY 0x1p528
#else
#define HUGE_TERM 0x1p90f
#define DOWN_BY 0x1p-80f
#define UP_BY 0x1p80f
#endif

/* Only the larger factor is scaled, since the other might underflow. */
static inline void wide_add(Total *plain, Total *scaled, Total a, Total b)
{
#pragma OPENCL FP_CONTRACT OFF
    Total term = a * b, larger = fabs(a) < fabs(b) ? b : a, smaller = fabs(a) < fabs(b) ? a : b;
    *plain += fabs(term) < HUGE_TERM ? term : -(Total)(0);
    *scaled += fabs(term) < HUGE_TERM ? (Total)(0) : larger * DOWN_BY * DOWN_BY * smaller;
}

/* This one does a complex multiplication. */
static inline void wide_add_product(Total *plain, Total *scaled, Total a, Total b)
{
#ifdef COMPLEX
    wide_add(plain, scaled, (Total)(a.x), b);
    wide_add(plain, scaled, (Total)(-a.y, a.y), (Total)(b.y, b.x));
#else
    wide_add(plain, scaled, a, b);
#endif
}

static inline Total wide_value(Total plain, Total scaled)
{
#pragma OPENCL FP_CONTRACT OFF
    return scaled == 0 ? plain : scaled * UP_BY * UP_BY + plain;
}
