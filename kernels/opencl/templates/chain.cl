/* Several tiny float32 maps in one launch, by one group. See chain.c for their code. */
#define EACH (GROUP == 1 ? CHAIN_ELEMENTS : 1)
#define FOR_EACH_ELEMENT for (int j = 0; j < count; j++)
#define FIELD(word, place) ((word) >> 8 * (place) & 255)
#define APPLY(operation, expression) \
    case operation: \
        FOR_EACH_ELEMENT { \
            float a = values[FIELD(step, 1)][j], b = values[FIELD(step, 2)][j]; \
            own[j] = expression; \
        } \
        break

#define FOUR(name) \
    global float *name##0, global float *name##1, global float *name##2, global float *name##3
#define LISTED(name) name##0, name##1, name##2, name##3

KERNEL first(FOUR(p), FOUR(q), FOUR(r), FOUR(s), Chain chain PARAMETERS)
{
    global float *buffers[CHAIN_BUFFERS] = {LISTED(p), LISTED(q), LISTED(r), LISTED(s)};
    float values[CHAIN_STEPS][EACH];
    for (int start = 0; start < chain.length; start += FIELD(chain.code[start], 0)) {
        int heading = chain.code[start], end = start + FIELD(heading, 0), elements = heading >> 16;
        for (int first = ITEM * EACH; first < elements; first += GROUP * EACH) {
            int count = min(elements - first, EACH), n = 0;
            for (int at = start + 1; at < end; n++) {
                int step = chain.code[at++];
                float *own = values[n];
                switch (FIELD(step, 0)) {
                case CHAIN_LOAD:
                    FOR_EACH_ELEMENT own[j] =
                        buffers[FIELD(step, 1)][chain.code[at] + (first + j) * FIELD(step, 2)];
                    at++;
                    break;
                case CHAIN_CONSTANT:
                    FOR_EACH_ELEMENT own[j] = as_float(chain.code[at]);
                    at++;
                    break;
                APPLY(CHAIN_NEGATIVE, -a);
                APPLY(CHAIN_ABS, fabs(a));
                APPLY(CHAIN_SQRT, sqrt(a));
                APPLY(CHAIN_ADD, a + b);
                APPLY(CHAIN_SUBTRACT, a - b);
                APPLY(CHAIN_MULTIPLY, a * b);
                APPLY(CHAIN_DIVIDE, a / b);
                APPLY(CHAIN_MAXIMUM, LARGER(a, b));
                APPLY(CHAIN_MINIMUM, SMALLER(a, b));
                }
            }
            FOR_EACH_ELEMENT buffers[FIELD(heading, 1)][first + j] = values[n - 1][j];
        }
#if GROUP > 1
        barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    }
}
