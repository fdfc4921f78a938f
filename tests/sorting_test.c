/* Sorts and searches on each instruction set, at the lengths where their methods change. */
#include "tests/array.h"

enum pattern { MIXED, FEW_VALUES, ASCENDING, DESCENDING, ORGAN_PIPE, CLOSE_TOGETHER, PATTERNS };

static struct array rows_in(enum pattern pattern, const struct type *type, int64_t rows, int64_t n,
                            uint64_t *seed)
{
    struct array x = array_random(type, RILL_SHAPE(rows, n), seed, pattern <= FEW_VALUES);
    for (size_t i = 0; pattern != MIXED && i < x.count; i++) {
        number place = (number)(i % (size_t)n);
        /* One far value leaves these too few bits beside their indices. */
        number close = i % 97 ? 1 + ldexpl(random_below(seed, 50), -50) : -1e30L;
        x.values[i] =
            round_to(type, pattern == FEW_VALUES   ? x.values[random_below(seed, MIN(i + 1, 5))]
                           : pattern == ASCENDING  ? place
                           : pattern == DESCENDING ? n - place
                           : pattern == ORGAN_PIPE ? MIN(place, n - place)
                                                   : close);
    }
    return x;
}

static bool is_before(number a, number b)
{
    return a < b || (isnan(b) && !isnan(a));
}

static void check_sorts(const struct array *x, bool descending, uint64_t *seed)
{
    int64_t rows = x->dims[0], n = x->dims[1],
            k = 1 + (int64_t)random_below(seed, (size_t)MIN(n, 300));
    rill_tensor *t = array_upload(x, seed), *places;
    struct array order = array_download(rill_argsort(s, t, 1, descending));
    struct array sorted = array_new(x->type, RILL_SHAPE(rows, n));
    struct array first = array_new(order.type, RILL_SHAPE(rows, k));
    for (int64_t i = 0; i < rows * n; i++) {
        int64_t at = (int64_t)order.values[i];
        EXPECT(at >= 0 && at < n);
        number now = sorted.values[i] = x->values[i / n * n + at],
               last = sorted.values[i - (i % n > 0)];
        /* Pairs of value and index that rise strictly are a stable permutation. */
        EXPECT_THAT(
            i % n == 0 || (descending ? is_before(now, last) : is_before(last, now)) ||
                (!is_before(now, last) && !is_before(last, now) && order.values[i - 1] < at),
            "%s of length %d is out of order at %d", x->type->name, (int)n, (int)i);
        if (i % n < k)
            first.values[i / n * k + i % n] = at;
    }
    expect_array(rill_sort(s, t, 1, descending), &sorted, 0, 0, "sort");
    rill_top_k(s, t, k, 1, &places);
    if (descending)
        expect_array(places, &first, 0, 0, "top_k");
    arrays_clear();
    rill_scope_clear(s);
}

TEST_EACH(sorts_are_stable_at_every_length, N_ISAS, ANYWHERE)
{
    start_variant(variant);
    uint64_t seed = 1;
    for (int64_t n = 1; n < 3000; n += 1 + n / 40) {
        for (enum pattern pattern = 0; pattern < PATTERNS; pattern++) {
            struct array x = rows_in(pattern, &types[random_below(&seed, N_TYPES)], 3, n, &seed);
            check_sorts(&x, random_below(&seed, 2), &seed);
        }
    }
}

TEST_EACH(long_rows_are_sorted_by_several_workers, N_ISAS, ANYWHERE)
{
    start_variant(variant);
    uint64_t seed = 2;
    for (enum pattern pattern = 0; pattern < 2 * PATTERNS; pattern++) {
        const struct type *type = type_of(pattern < PATTERNS ? RILL_FLOAT32 : RILL_FLOAT64);
        struct array x = rows_in(pattern % PATTERNS, type, 1, 100003, &seed);
        check_sorts(&x, random_below(&seed, 2), &seed);
    }
}

TEST(a_sort_keeps_the_bits_of_each_zero_and_nan)
{
    start(NULL);
    uint32_t bits[] = {0xffc00001, 0x80000000, 0x3f800000, 0, 0x7fc00002, 0x80000000}, sorted[6];
    rill_tensor *x = rill_from(s, RILL_FLOAT32, RILL_SHAPE(6), bits, sizeof bits);
    OK(rill_read(rill_sort(s, x, 0, false), sorted, sizeof sorted));
    EXPECT(!memcmp(sorted, (uint32_t[]){bits[1], 0, bits[5], bits[2], bits[0], bits[4]},
                   sizeof sorted));
    OK(rill_read(rill_sort(s, x, 0, true), sorted, sizeof sorted));
    EXPECT(!memcmp(sorted, (uint32_t[]){bits[0], bits[4], bits[2], bits[1], 0, bits[5]},
                   sizeof sorted));
}

TEST_EACH(a_search_counts_the_values_before, N_ISAS, ANYWHERE)
{
    start_variant(variant);
    uint64_t seed = 3;
    for (int64_t n = 1; n < 80; n++) {
        const struct type *type = &types[1 + random_below(&seed, N_TYPES - 1)];
        struct array list = array_random(type, RILL_SHAPE(n), &seed, true);
        struct array values = array_random(type, RILL_SHAPE(2, 300), &seed, true);
        struct array expected = array_new(type_of(RILL_INT64), RILL_SHAPE(2, 300));
        bool right = n % 2;
        memcpy(values.values, list.values, list.count * sizeof(number));
        for (size_t i = 0; i < values.count; i++)
            for (size_t j = 0; j < list.count; j++)
                expected.values[i] += right ? !is_before(values.values[i], list.values[j])
                                            : is_before(list.values[j], values.values[i]);
        rill_tensor *sorted = rill_sort(s, array_upload(&list, NULL), 0, false);
        expect_array(rill_searchsorted(s, sorted, array_upload(&values, &seed), right, NULL),
                     &expected, 0, 0, type->name);
        arrays_clear();
    }
}

TEST(nonzero_finds_rows_and_columns_of_any_width)
{
    start(NULL);
    uint64_t seed = 4;
    for (int64_t width = 1; width < 1500; width += 1 + width / 7) {
        struct array mask = array_new(type_of(RILL_BOOL), RILL_SHAPE(3000 / width, width));
        int64_t count = 0;
        for (size_t i = 0; i < mask.count; i++)
            count += mask.values[i] = !random_below(&seed, width % 2 ? 2 : 40);
        struct array expected = array_new(type_of(RILL_INT64), RILL_SHAPE(2, count));
        for (int64_t i = 0, found = 0; found < count; found += mask.values[i++])
            expected.values[found] = i / width, expected.values[count + found] = i % width;
        expect_array(rill_nonzero(s, array_upload(&mask, &seed)), &expected, 0, 0, "nonzero");
        arrays_clear();
    }
}
