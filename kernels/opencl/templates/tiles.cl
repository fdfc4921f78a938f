/* What the kernels that multiply share: batches, and tiles of a matrix in local memory. */
#define Element Total

#pragma OPENCL FP_CONTRACT ON
INLINE Element multiply_add(Element a, Element b, Element c)
{
#if defined(COMPLEX)
    return (Element)(a.x * b.x + (c.x - a.y * b.y), a.x * b.y + (a.y * b.x + c.y));
#elif defined(SIGNED) && defined(__AMDGCN__) /* its full multiplication is 4 times as slow */
    return mad24((int)a, (int)b, (int)c);
#else
    return a * b + c;
#endif
}
#pragma OPENCL FP_CONTRACT OFF

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) < (b) ? (b) : (a))

/* A loop of up to 32 steps that is written out, since Intel's compiler unrolls none this long. */
#define STEP(count, n, work) if ((n) < (count)) { enum { step = n }; work; }
#define STEPS_4(count, n, work) \
    STEP(count, n, work) STEP(count, n + 1, work) STEP(count, n + 2, work) STEP(count, n + 3, work)
#define STEPS_16(count, n, work) \
    STEPS_4(count, n, work) STEPS_4(count, n + 4, work) \
    STEPS_4(count, n + 8, work) STEPS_4(count, n + 12, work)
#define FOR_EACH_STEP(count, work) STEPS_16(count, 0, work) STEPS_16(count, 16, work)

/* ---- Batches. Their loops are unrolled, which keeps the sizes out of private memory. ---- */

INLINE void find_matrix(Index at[BATCH_AXES], const Batch *batch, Index matrix)
{
#pragma unroll
    for (int axis = 0; axis < BATCH_AXES; axis++) {
        at[axis] = matrix;
        matrix = 0;
        if (axis + 1 < batch->rank) {
            matrix = at[axis] / batch->dims[axis];
            at[axis] -= matrix * batch->dims[axis];
        }
    }
}

INLINE Index start_of(const Matrices *matrices, const Index at[BATCH_AXES])
{
    Index start = matrices->start;
#pragma unroll
    for (int axis = 0; axis < BATCH_AXES; axis++)
        start += at[axis] * matrices->batch_steps[axis];
    return start;
}

/* ---- Runs: `count` neighbours, which is 1, 2 or 4, in one aligned load or store ---- */

#ifdef COMPLEX
#define LONGEST_RUN 1
#define READ_RUN(Type, to, space, from, count) (to)[0] = *(from)
#else
#define LONGEST_RUN 4
#define READ_RUN(Type, to, space, from, count) \
    do { \
        if ((count) == 4) { \
            PASTE(Type, 4) four = *(space const PASTE(Type, 4) *)(from); \
            (to)[0] = four.x, (to)[1 % (count)] = four.y; \
            (to)[2 % (count)] = four.z, (to)[3 % (count)] = four.w; \
        } else if ((count) == 2) { \
            PASTE(Type, 2) two = *(space const PASTE(Type, 2) *)(from); \
            (to)[0] = two.x, (to)[1 % (count)] = two.y; \
        } else { \
            (to)[0] = *(from); \
        } \
    } while (0)
#endif

INLINE void write_run(local Element *to, const Element *from, int count)
{
#ifndef COMPLEX
    if (count == 4)
        *(local PASTE(Element, 4) *)to = (PASTE(Element, 4))(from[0], from[1], from[2], from[3]);
    else if (count == 2)
        *(local PASTE(Element, 2) *)to = (PASTE(Element, 2))(from[0], from[1]);
    else
#endif
        *to = *from;
}

/* `count` elements from local memory, in runs that start `apart`. */
#define RUN_OF(count) LESSER(count, LONGEST_RUN)
#define READ_RUNS(to, from, count, apart) \
    UNROLL for (int r = 0; r < (count) / RUN_OF(count); r++) \
        READ_RUN(Element, (to) + r * RUN_OF(count), local, (from) + r * (apart), RUN_OF(count))

/* ---- Tiles.
 *
 * A tile X has X_LINES lines and X_DEPTH terms, and lies in local memory term by term. The group
 * loads it in runs of X_RUN elements. Those go along the terms if X_ALONG_TERMS, and otherwise
 * along the lines, as do neighbouring work-items. All of these sizes are powers of two. ---- */

#define TERMS_IN_RUN(X) (X##_ALONG_TERMS ? X##_RUN : 1)
#define LINES_IN_RUN(X) (X##_ALONG_TERMS ? 1 : X##_RUN)
#define RUNS(X) (X##_LINES * X##_DEPTH / X##_RUN)
#define LOADS(X) GREATER(RUNS(X) / GROUP, 1) /* for each work-item */

/* The runs are numbered along SPAN runs of terms, then along the lines, and then down the rest. */
#define SPAN(X) (X##_ALONG_TERMS ? LESSER(X##_DEPTH / X##_RUN, 8) : 1)
#define RUNS_ACROSS(X) (X##_LINES / LINES_IN_RUN(X))
#define LINE_OF_RUN(X, run) ((run) / SPAN(X) % RUNS_ACROSS(X) * LINES_IN_RUN(X))
#define TERM_OF_RUN(X, run) \
    (((run) % SPAN(X) + (run) / (SPAN(X) * RUNS_ACROSS(X)) * SPAN(X)) * TERMS_IN_RUN(X))

/* For this work-item's load `j`. As a sum, it shows the compiler what the loads have in common. */
#define LINE_OF(X, j) (int)(LINE_OF_RUN(X, (uint)ITEM) + LINE_OF_RUN(X, (uint)(j) * GROUP))
#define TERM_OF(X, j) (int)(TERM_OF_RUN(X, (uint)ITEM) + TERM_OF_RUN(X, (uint)(j) * GROUP))
#define FOR_EACH_LOAD(X) \
    UNROLL for (int j = 0; j < LOADS(X); j++) if (RUNS(X) >= GROUP || ITEM < RUNS(X))

/* A gap after each run of terms spreads the stores that transpose a tile over the banks. */
#define GAP(X) (SPAN(X) > 1 ? LESSER(32 / SPAN(X), 4 * X##_RUN) : 0)
#define TERM_AT(X, term) ((term) * X##_LINES + (term) / TERMS_IN_RUN(X) * GAP(X))
#define TILE_SIZE(X) TERM_AT(X, X##_DEPTH)

/* Store what the work-item has loaded. `element` is that at place `r` of its load `j`. */
#define STORE_TILE(X, tile, element) \
    FOR_EACH_LOAD(X) { \
        local Element *to = (tile) + TERM_AT(X, (uint)TERM_OF(X, j)) + LINE_OF(X, j); \
        Element run[X##_RUN]; \
        UNROLL for (int r = 0; r < X##_RUN; r++) \
            run[r] = (element); \
        UNROLL for (int t = 0; t < TERMS_IN_RUN(X); t++) \
            write_run(to + t * X##_LINES, run + t, LINES_IN_RUN(X)); \
    }

/* The work-items that share a tile of results are DOWN by ACROSS. Those that run together are kept
 * in a block that is eight wide, so that they read few different elements. */
#define ABREAST LESSER(ACROSS, 8)
#define ITEM_DOWN (int)((uint)ITEM / ABREAST % DOWN)
#define ITEM_ACROSS \
    (int)((uint)ITEM % ABREAST + (uint)ITEM / (ABREAST * DOWN) % (ACROSS / ABREAST) * ABREAST)
