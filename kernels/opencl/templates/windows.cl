/* Poolings, and convolutions that have one channel in each group. The result has its channels last.
 * A work-item takes RUN channels of `length` windows in a row. If RUN is more than 1, the images
 * have their channels last too. The weights are [taps, channels]. */
#if RUN == 1
#define Run float
#define LOAD(from) *(from)
#define SPILL(run, to) *(to) = (run)
#define ARE_FINITE(run) isfinite(run)
#else
#define Run PASTE(float, RUN)
#if GROUP == 1
#define LOAD(from) PASTE(vload, RUN)(0, from)
#else
#define LOAD(from) *(global const Run *)(from)
#endif
#define SPILL(run, to) PASTE(vstore, RUN)(run, 0, to)
#define ARE_FINITE(run) all(isfinite(run))
#endif

#define POSITION(i, tap) (corner[i] + (tap) * w.axes[i].dilation)
#define IS_INSIDE(i, tap) ((PASTE(u, Index))POSITION(i, tap) < (PASTE(u, Index))w.axes[i].input)

/* A square of SIDE taps is unrolled. With a SIDE of 0, the window may have any shape. */
#define TAPS(i) (!SIDE ? w.axes[i].size : (i) ? SIDE : 1)
#if SIDE
#define OVER_TAPS _Pragma("unroll")
#else
#define OVER_TAPS ROLLED
#endif
#define FOR_EACH_TAP(how) \
    how for (Index z = 0; z < TAPS(0); z++) \
        how for (Index y = 0; y < TAPS(1); y++) \
            how for (Index x = 0; x < TAPS(2); x++)
#define TAP_IS_INSIDE (IS_INSIDE(0, z) & IS_INSIDE(1, y) & IS_INSIDE(2, x))
#define TAP_AT \
    (POSITION(0, z) * w.axes[0].step + POSITION(1, y) * w.axes[1].step + \
     POSITION(2, x) * w.axes[2].step)
#define WEIGHT_AT (((z * TAPS(1) + y) * TAPS(2) + x) * w.channels + channel)

/* The taps along an axis that an average counts. */
INLINE Index counted(const Axis *axis, Index corner, bool excludes_padding)
{
    Index count = 0, low = excludes_padding ? 0 : corner;
    Index high = axis->input + (excludes_padding ? 0 : axis->after);
    for (Index tap = 0; tap < axis->size; tap++)
        count += corner + tap * axis->dilation >= low && corner + tap * axis->dilation < high;
    return count;
}

#pragma OPENCL FP_CONTRACT ON
INLINE Run multiply_add(Run a, Run b, Run c)
{
    return a * b + c;
}
#pragma OPENCL FP_CONTRACT OFF

KERNEL first(global Stored *restrict out, global const float *restrict values,
             global const float *restrict weights, global const float *restrict bias,
             Windows w PARAMETERS)
{
    Index runs = w.channels / RUN, across = (w.axes[2].output + w.length - 1) / w.length;
    Index item = GROUP_ID * GROUP + ITEM, piece = GROUP == 1 ? item : item / runs;
    Index line = piece / across, begin = piece % across * w.length;
    Index plane = line / w.axes[1].output, image = plane / w.axes[0].output;
    if (image >= w.images)
        return;
    Index corner[3] = {plane % w.axes[0].output * w.axes[0].stride - w.axes[0].before,
                       line % w.axes[1].output * w.axes[1].stride - w.axes[1].before, 0};
    Index first = GROUP == 1 ? 0 : item % runs * RUN, end = GROUP == 1 ? w.channels : first + RUN;
    for (Index channel = first; channel < end; channel += RUN) {
        global const float *from =
            values + w.start + image * w.image_step + channel * w.channel_step;
        ROLLED for (Index at = begin; at < min(begin + w.length, w.axes[2].output); at++) {
            corner[2] = at * w.axes[2].stride - w.axes[2].before;
            float results[RUN], divisor = 1;
#ifdef MAX_POOL
            Run total = -INFINITY;
            FOR_EACH_TAP(OVER_TAPS) {
                Run value = TAP_IS_INSIDE ? LOAD(from + TAP_AT) : (Run)(-INFINITY);
                total = LARGER(total, value);
            }
            SPILL(total, results);
#else
            Run total = 0;
            FOR_EACH_TAP(OVER_TAPS) {
                Run value = TAP_IS_INSIDE ? LOAD(from + TAP_AT) : (Run)(0);
#ifdef DEPTHWISE
                total = multiply_add(value, LOAD(weights + WEIGHT_AT), total);
            }
#define WEIGHT weights[WEIGHT_AT + r]
#else
                total += value;
            }
#define WEIGHT 1
#define COUNTED(i) (float)counted(&w.axes[i], corner[i], w.excludes_padding)
            divisor = COUNTED(0) * COUNTED(1) * COUNTED(2); /* no loop, as in find_row() */
#endif
            SPILL(total / divisor, results);
            ROLLED for (int r = ARE_FINITE(total) ? RUN : 0; r < RUN; r++) {
                float plain = 0, scaled = 0;
                FOR_EACH_TAP(ROLLED)
                    wide_add(&plain, &scaled, TAP_IS_INSIDE ? from[TAP_AT + r] : 0, WEIGHT);
                float again = wide_value(plain / divisor, scaled / divisor);
#pragma unroll
                for (int j = 0; j < RUN; j++) /* so that every index is a constant */
                    results[j] = j == r && !isfinite(results[j]) ? again : results[j];
            }
#endif
            Index row = line * w.axes[2].output + at, i = row * w.channels + channel;
            Stored finished[RUN];
#pragma unroll
            for (int r = 0; r < RUN; r++) {
                float result = HAS_BIAS
                                   ? results[r] + bias[w.bias_start + (channel + r) * w.bias_step]
                                   : results[r];
#ifdef AS_IT_IS
                finished[r] = result;
#else
                finished[r] = after(row, channel + r, i + r, result ARGUMENTS);
#endif
            }
#if defined(STORES_VALUES) && RUN == 4 && GROUP > 1
            *(global float4 *)(out + i) =
                (float4)(finished[0], finished[1], finished[2], finished[3]);
#else
#pragma unroll
            for (int r = 0; r < RUN; r++)
                out[i + r] = finished[r];
#endif
        }
    }
}
