/* The transforms of Winograd's F(4 x 4, 3 x 3), along vectors of channels. Only products.c includes
 * this.
 *
 * It interpolates at 0, +-NEAR, +-FAR and infinity. Points that lie on both sides of 1 keep the
 * transforms' coefficients, and so the error, smaller than the textbook's 1 and 2 would. */

#define NEAR 0.75F
#define FAR 1.5F

static ALWAYS_INLINE floats scaled_plus(float factor, floats x, floats y)
{
    return fused(REPEATED(floats, factor), x, y);
}

/* In all three, the elements of `out` are `apart`. */
static ALWAYS_INLINE void transform_taps(floats out[], int apart, const floats g[3])
{
    const float gap = NEAR * NEAR - FAR * FAR;
    floats near = scaled_plus(NEAR * NEAR, g[2], g[0]), far = scaled_plus(FAR * FAR, g[2], g[0]);
    out[0] = g[0] * (1 / (NEAR * NEAR * FAR * FAR));
    out[1 * apart] = scaled_plus(NEAR, g[1], near) * (1 / (2 * NEAR * NEAR * gap));
    out[2 * apart] = scaled_plus(-NEAR, g[1], near) * (1 / (2 * NEAR * NEAR * gap));
    out[3 * apart] = scaled_plus(FAR, g[1], far) * (-1 / (2 * FAR * FAR * gap));
    out[4 * apart] = scaled_plus(-FAR, g[1], far) * (-1 / (2 * FAR * FAR * gap));
    out[5 * apart] = g[2];
}

static ALWAYS_INLINE void transform_pixels(floats out[], int apart, const floats d[WINOGRAD_IN])
{
    const float sum = NEAR * NEAR + FAR * FAR, product = NEAR * NEAR * FAR * FAR;
    floats even = scaled_plus(-FAR * FAR, d[2], d[4]), odd = scaled_plus(-FAR * FAR, d[1], d[3]);
    out[0] = scaled_plus(product, d[0], scaled_plus(-sum, d[2], d[4]));
    out[1 * apart] = scaled_plus(NEAR, odd, even);
    out[2 * apart] = scaled_plus(-NEAR, odd, even);
    even = scaled_plus(-NEAR * NEAR, d[2], d[4]), odd = scaled_plus(-NEAR * NEAR, d[1], d[3]);
    out[3 * apart] = scaled_plus(FAR, odd, even);
    out[4 * apart] = scaled_plus(-FAR, odd, even);
    out[5 * apart] = scaled_plus(product, d[1], scaled_plus(-sum, d[3], d[5]));
}

static ALWAYS_INLINE void transform_sums(floats out[], int apart, const floats m[WINOGRAD_IN])
{
    floats near_even = m[1] + m[2], near_odd = (m[1] - m[2]) * NEAR;
    floats far_even = m[3] + m[4], far_odd = (m[3] - m[4]) * FAR;
    out[0] = m[0] + near_even + far_even;
    out[1 * apart] = near_odd + far_odd;
    out[2 * apart] = scaled_plus(NEAR * NEAR, near_even, far_even * (FAR * FAR));
    out[3 * apart] = scaled_plus(NEAR * NEAR, near_odd, scaled_plus(FAR * FAR, far_odd, m[5]));
}

/* The last vector may overlap the one before. */
#define FOR_EACH_VECTOR(at, n) \
    for (ptrdiff_t next = 0, at; (at = MIN(next, (n)-FLOAT_LANES), next < (n)); next += FLOAT_LANES)

/* clang-format off */
static void winograd_weights(float *out, ptrdiff_t apart, const float *in, ptrdiff_t n)
{
    FOR_EACH_VECTOR (at, n) {
        floats half[WINOGRAD_IN][3], line[WINOGRAD_IN];
        UNROLLED for (int x = 0; x < 3; x++) {
            UNROLLED for (int y = 0; y < 3; y++)
                line[y] = *(const floats *)(in + (3 * y + x) * n + at);
            transform_taps(&half[0][0] + x, 3, line);
        }
        for (int y = 0; y < WINOGRAD_IN; y++) {
            floats points[WINOGRAD_IN];
            transform_taps(points, 1, half[y]);
            UNROLLED for (int x = 0; x < WINOGRAD_IN; x++)
                *(floats *)(out + (WINOGRAD_IN * y + x) * apart + at) = points[x];
        }
    }
}

static void winograd_inputs(float *out, ptrdiff_t apart, const char *const *in, ptrdiff_t lead, ptrdiff_t n)
{
    FOR_EACH_VECTOR (at, n) {
        _Alignas(VECTOR) floats half[WINOGRAD_POINTS];
        floats line[WINOGRAD_IN], points[WINOGRAD_IN];
        for (int x = 0; x < WINOGRAD_IN; x++) {
            UNROLLED for (int y = 0; y < WINOGRAD_IN; y++)
                line[y] = *(const floats *)((const float *)in[(WINOGRAD_IN * y + x) * lead] + at);
            transform_pixels(half + x, WINOGRAD_IN, line);
        }
        for (int y = 0; y < WINOGRAD_IN; y++) {
            transform_pixels(points, 1, half + WINOGRAD_IN * y);
            UNROLLED for (int x = 0; x < WINOGRAD_IN; x++)
                *(floats *)(out + (WINOGRAD_IN * y + x) * apart + at) = points[x];
        }
    }
}

/* Where a square is cut short, its last column is stored again in place of the others. */
static bool winograd_results(const struct target *to, ptrdiff_t width, int rows, int columns,
                             const float *in, ptrdiff_t apart, ptrdiff_t n)
{
    floats doubts = {0};
    FOR_EACH_VECTOR (at, n) {
        _Alignas(VECTOR) floats half[WINOGRAD_OUT * WINOGRAD_IN];
        floats line[WINOGRAD_IN], y[WINOGRAD_OUT];
        for (int x = 0; x < WINOGRAD_IN; x++) {
            UNROLLED for (int i = 0; i < WINOGRAD_IN; i++)
                line[i] = *(const floats *)(in + (WINOGRAD_IN * i + x) * apart + at);
            transform_sums(half + x, WINOGRAD_IN, line);
        }
        for (int row = 0; row < rows; row++) {
            int64_t pixels[WINOGRAD_OUT];
            transform_sums(y, 1, half + WINOGRAD_IN * row);
            UNROLLED for (int x = 0; x < WINOGRAD_OUT; x++) {
                pixels[x] = row * width + MIN(x, columns - 1);
                y[x] = x && x >= columns ? y[x - 1] : y[x];
            }
            doubts += (y[0] + y[1] + (y[2] + y[3])) * 0;
            store_floats(y, WINOGRAD_OUT, 1, to, pixels, at, WHOLE);
        }
    }
    return sum_of_lanes(doubts) == 0;
}
/* clang-format on */
