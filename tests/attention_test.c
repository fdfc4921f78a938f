/* The CPU's one kernel for attention, beside the separate ops that a watched operand gets. */
#include "kernels/cpu/entry.h"
#include "scheduler/devices/device.h"
#include "tests/array.h"

enum masking { NO_MASK, FULL_MASK, KEY_MASK, QUERY_MASK, ADDED_MASK, N_MASKINGS };

static rill_tensor *random_mask(enum masking masking, const struct type *type, int64_t batch,
                                int64_t queries, int64_t keys, uint64_t *seed)
{
    if (masking == NO_MASK)
        return NULL;
    struct array mask = array_random(masking == ADDED_MASK ? type : type_of(RILL_BOOL),
                                     masking == KEY_MASK     ? RILL_SHAPE(batch, 1, 1, keys)
                                     : masking == QUERY_MASK ? RILL_SHAPE(queries, 1)
                                                             : RILL_SHAPE(queries, keys),
                                     seed, false);
    for (size_t i = 0; i < (size_t)mask.dims[mask.rank - 1]; i++) /* a query that sees nothing */
        mask.values[i] = masking == ADDED_MASK ? -INFINITY : 0;
    return array_upload(&mask, seed);
}

/* [batch, heads, rows, width], sometimes cut out of rows as a transformer does. */
static rill_tensor *random_heads(const struct type *type, rill_shape shape, uint64_t *seed)
{
    const int64_t *d = shape.dims;
    bool is_cut = random_below(seed, 2);
    struct array x =
        array_random(type, is_cut ? RILL_SHAPE(d[0], d[2], d[1], d[3]) : shape, seed, false);
    return is_cut ? rill_permute_dims(s, array_upload(&x, NULL), RILL_AXES(0, 2, 1, 3))
                  : array_upload(&x, seed);
}

TEST_EACH(one_kernel_gives_the_bits_of_the_separate_ops, N_ISAS, ANYWHERE)
{
    static const struct {
        int64_t batch, heads, queries, keys, depth, width;
    } sizes[] = {{2, 3, 16, 16, 8, 8},   {1, 2, 7, 33, 5, 19},   {2, 1, 101, 9, 32, 3},
                 {1, 1, 200, 70, 3, 65}, {1, 1, 5, 1100, 4, 16}, {3, 2, 2, 2, 1, 2}};
    const rill_dtype tried[] = {RILL_FLOAT32, RILL_FLOAT64, RILL_FLOAT32, RILL_BFLOAT16};
    start_variant(variant);
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(sizes) * N_MASKINGS * 2; i++) {
        const struct type *type = type_of(tried[random_below(&seed, COUNT_OF(tried))]);
        const __typeof__(*sizes) z = sizes[i % COUNT_OF(sizes)];
        int64_t key_heads = random_below(&seed, 2) ? z.heads : 1;
        rill_tensor *q =
            random_heads(type, RILL_SHAPE(z.batch, z.heads, z.queries, z.depth), &seed);
        rill_tensor *k = random_heads(type, RILL_SHAPE(z.batch, key_heads, z.keys, z.depth), &seed);
        rill_tensor *v = random_heads(type, RILL_SHAPE(1, key_heads, z.keys, z.width), &seed);
        rill_tensor *mask = random_mask((enum masking)(i / COUNT_OF(sizes) % N_MASKINGS), type,
                                        z.batch, z.queries, z.keys, &seed);
        bool causal = i >= COUNT_OF(sizes) * N_MASKINGS;
        struct array expected =
            array_download(rill_attention(s, rill_watch(s, q), k, v, mask, causal, 0.03));
        expect_array(rill_attention(s, q, k, v, mask, causal, 0.03), &expected, 0, 0, "attention");
        arrays_clear();
        rill_scope_clear(s);
    }
}

/* Its scores would take 256 MiB. */
TEST_IF(attention_does_not_store_its_scores, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = 2));
    bool has_kernel = cpu_multiplies_in_panels(rt->cpu->state, RILL_FLOAT32, 8192, 8192, 16);
    rill_tensor *x = rill_full(s, RILL_FLOAT32, RILL_SHAPE(8192, 16), 2);
    double before = peak_memory_mib(), least;
    OK(rill_item(rill_min(s, rill_attention(s, x, x, x, NULL, false, 0), RILL_ALL_AXES, false),
                 &least));
    EXPECT_EQ(least, 2);
    EXPECT(peak_memory_mib() - before < (has_kernel ? 64 : 768));
}
