/* Broadcast, all-reduce, all-gather and scatter. */
#include "tests/mpi/ranks.h"

#include <fenv.h>
#include <math.h>

enum { MOST = 40001, MOST_RANKS = 8 };
static const size_t counts[] = {0, 1, 5, MOST};
#define FOR_EACH_COUNT(count) \
    for (const size_t *count = counts; (count) < counts + COUNT_OF(counts); (count)++)

static int64_t values[MOST * MOST_RANKS];

static int64_t value_at(int64_t owner, size_t i)
{
    return 1000000 * owner + (int64_t)i;
}

/* The parts of `n` ranks from `first`. */
static rill_data *parts(int first, int n, size_t count)
{
    for (size_t i = 0; i < count * (size_t)n; i++)
        values[i] = value_at(first + (int64_t)(i / count), i % count);
    rill_data *data = fresh(count * (size_t)n * sizeof *values);
    OK(rill_data_write(data, values, rill_data_size(data)));
    return data;
}

static void expect_parts(rill_data *data, int first, size_t count)
{
    OK(rill_data_read(data, values, rill_data_size(data)));
    for (size_t i = 0; count && i < rill_data_size(data) / sizeof *values; i++)
        EXPECT_EQ(values[i], value_at(first + (int64_t)(i / count), i % count));
}

TEST_ON_RANKS(every_root_broadcasts_and_scatters)
{
    FOR_EACH_COUNT(count)
    {
        for (int root = 0; root < ranks; root++) {
            rill_data *data = parts(rank, 1, *count), *part = fresh(*count * sizeof *values);
            OK(rill_mpi_broadcast(mpi, group, data, root));
            OK(rill_mpi_scatter(mpi, group, rank == root ? parts(0, ranks, *count) : NULL, part,
                                root));
            expect_parts(data, root, *count);
            expect_parts(part, rank, *count);
        }
    }
}

TEST_ON_RANKS(all_gather_and_all_reduce_take_every_rank_s_part)
{
    FOR_EACH_COUNT(count)
    {
        rill_data *part = parts(rank, 1, *count),
                  *whole = fresh(rill_data_size(part) * (size_t)ranks);
        OK(rill_mpi_all_gather(mpi, group, part, whole));
        OK(rill_mpi_all_reduce(mpi, group, part, RILL_INT64, RILL_MPI_SUM));
        expect_parts(whole, 0, *count);
        OK(rill_data_read(part, values, rill_data_size(part)));
        for (size_t i = 0; i < *count; i++)
            EXPECT_EQ(values[i], value_at(ranks * last / 2, i * (size_t)ranks));
    }
}

TASK(set_rank_late)
{
    sleep_ms(1);
    CELL(0) = (int64_t)(rank + 1) * *(int *)arg;
    return RILL_OK;
}

TEST_ON_RANKS(collectives_match_whatever_order_they_become_ready_in)
{
    rill_data *cells[12];
    for (int i = 0; i < 12; i++) {
        int factor = i;
        cells[i] = fresh(8);
        OK(rill_submit(group,
                       RILL_TASK(.cpu = set_rank_late, .arg = &factor, .arg_size = sizeof factor,
                                 .priority = rank % 2 ? i : -i, ACCESSES({cells[i], RILL_WRITE}))));
        OK(i % 2 ? rill_mpi_all_reduce(mpi, group, cells[i], RILL_INT64, RILL_MPI_MAX)
                 : rill_mpi_broadcast(mpi, group, cells[i], last));
    }
    for (int i = 0; i < 12; i++)
        EXPECT_EQ(read_cell(cells[i]), ranks * i);
}

static bool are_equal(rill_tensor *a, rill_tensor *b)
{
    double equal;
    OK(rill_item(rill_array_equal(s, a, b), &equal));
    return equal && rill_dtype_of(a) == rill_dtype_of(b);
}

/* Small whole numbers, which every dtype holds and combines exactly. */
static rill_tensor *operand_of(int owner, rill_dtype dtype, int64_t count)
{
    rill_tensor *steps = rill_arange(s, RILL_INT32, owner, (double)(owner + count), 1);
    return rill_astype(s, rill_remainder(s, steps, rill_scalar(s, 3)), dtype);
}

TEST(all_reduce_agrees_with_the_ops_for_each_dtype)
{
    join(RILL_OPTIONS(.device = test_device));
    static rill_tensor *(*const ops[])(rill_scope *, rill_tensor *, rill_tensor *) = {
        [RILL_MPI_SUM] = rill_add, rill_multiply, rill_minimum, rill_maximum};
    bool is_cpu = !strcmp(test_device, "cpu");
    for (rill_dtype dtype = 1; dtype <= (is_cpu ? RILL_UINT4 : RILL_FLOAT32); dtype++) {
        unsigned real = RILL_KIND_SIGNED | RILL_KIND_UNSIGNED | RILL_KIND_FLOAT;
        if (!rill_isdtype(dtype, real | RILL_KIND_BOOL | RILL_KIND_COMPLEX))
            continue;
        for (rill_mpi_op op = RILL_MPI_SUM; op <= RILL_MPI_MAX; op++) {
            int64_t count = op % 2 ? 7 : 70001;
            rill_tensor *got =
                rill_mpi_all_reduce_tensor(mpi, s, operand_of(rank, dtype, count), op);
            if (rill_isdtype(dtype, op < RILL_MPI_MIN ? RILL_KIND_BOOL : RILL_KIND_COMPLEX)) {
                FAILS(rill_eval(got), RILL_ERR_UNSUPPORTED, "over ranks");
                continue;
            }
            rill_dtype plain = dtype == RILL_BOOL ? RILL_UINT8 : dtype;
            rill_tensor *expected = operand_of(0, plain, count);
            for (int other = 1; other < ranks; other++)
                expected = ops[op](s, expected, operand_of(other, plain, count));
            EXPECT_THAT(are_equal(got, rill_astype(s, expected, dtype)), "%s, op %d",
                        rill_dtype_name(dtype), op);
            rill_scope_clear(s);
        }
    }
}

TEST_EACH(every_rank_gets_the_same_bits, 2, ANYWHERE)
{
    join(NULL);
    static float mine[MOST], first[MOST];
    size_t count = variant ? MOST : 100;
    uint64_t seed = (uint64_t)rank;
    rill_data *data = wrap(mine, count * sizeof *mine);
    for (rill_mpi_op op = RILL_MPI_SUM; op <= RILL_MPI_MAX; op++) {
        for (size_t i = 0; i < count; i++)
            mine[i] = (float)random_below(&seed, 1 << 24) / 7;
        mine[0] = rank % 2 ? 0.0F : -0.0F;
        mine[1] = rank == last ? NAN : 1;
        OK(rill_mpi_all_reduce(mpi, group, data, RILL_FLOAT32, op));
        OK(rill_wait(group));
        memcpy(first, mine, sizeof mine);
        MPI_Bcast(first, MOST, MPI_FLOAT, 0, MPI_COMM_WORLD);
        EXPECT(isnan(mine[1]) && !memcmp((void *)first, (void *)mine, count * sizeof *mine));
    }
}

/* Rill's threads start with the caller's mode. */
TEST(the_bits_do_not_depend_on_a_rank_s_rounding_mode)
{
    static float value;
    int mode = rank % 2 ? FE_TONEAREST : FE_UPWARD;
    value = rank ? 0x1p-30F : 1;
    fesetround(mode);
    join(NULL);
    OK(rill_mpi_all_reduce(mpi, group, WRAP(value), RILL_FLOAT32, RILL_MPI_SUM));
    OK(rill_wait(group));
    EXPECT(value == 1 && fegetround() == mode);
    fesetround(FE_TONEAREST);
}

TEST_ON_RANKS(tensors_are_broadcast_gathered_and_scattered)
{
    rill_tensor *all =
        rill_reshape(s, rill_arange(s, RILL_INT32, 0, 6 * ranks, 1), RILL_SHAPE(ranks, 2, 3));
    rill_tensor *mine =
        rill_mpi_scatter_tensor(mpi, s, rank == last ? all : rill_empty_like(s, all), last);
    EXPECT(are_equal(mine, rill_reshape(s, rill_arange(s, RILL_INT32, 6 * rank, 6 * rank + 6, 1),
                                        RILL_SHAPE(2, 3))));
    EXPECT(are_equal(rill_mpi_all_gather_tensor(mpi, s, mine), all));
    EXPECT(are_equal(
        rill_mpi_broadcast_tensor(mpi, s, rill_full(s, RILL_INT8, RILL_SHAPE_SCALAR, rank), last),
        rill_full(s, RILL_INT8, RILL_SHAPE_SCALAR, last)));
    FAILS(rill_eval(rill_mpi_scatter_tensor(mpi, s, rill_zeros(s, RILL_INT8, RILL_SHAPE(9)), 0)),
          RILL_ERR_INVALID, "the first axis must have a size of");
}

static rill_tensor *sum_of_zeros(rill_dtype dtype, rill_shape shape)
{
    return rill_mpi_all_reduce_tensor(mpi, s, rill_zeros(s, dtype, shape), RILL_MPI_SUM);
}

TEST_ON_RANKS(ranks_that_disagree_all_get_an_error)
{
    for (int odd = 0; ranks > 1 && odd < ranks; odd++) {
        bool differs = rank == odd;
        FAILS(rill_eval(sum_of_zeros(differs ? RILL_INT32 : RILL_FLOAT32, RILL_SHAPE(2, 3))),
              RILL_ERR_INVALID, "has sum of int32 [2, 3]");
        FAILS(rill_eval(sum_of_zeros(RILL_INT8, differs ? RILL_SHAPE(3, 2) : RILL_SHAPE(2, 3))),
              RILL_ERR_INVALID, "has sum of int8 [3, 2]");
        rill_dims dims = {100};
        for (size_t i = 0; i < dims.rank; i++)
            dims.at[i] = 1 + (i == 98 + (size_t)differs);
        FAILS(rill_eval(sum_of_zeros(RILL_INT8, rill_dims_shape(&dims))), RILL_ERR_INVALID,
              "the ranks disagree");

        OK(rill_mpi_broadcast(mpi, group, parts(0, 1, differs ? 9 : MOST), 0));
        FAILS(rill_wait(group), RILL_ERR_INVALID, "has broadcast from 0 of 72 bytes");
        OK(rill_mpi_broadcast(mpi, group, parts(0, 1, 1), differs));
        FAILS(rill_wait(group), RILL_ERR_INVALID, "has broadcast from 1 of 8 bytes");
        OK(differs ? rill_mpi_broadcast(mpi, group, parts(0, 1, 1), 0)
                   : rill_mpi_all_reduce(mpi, group, parts(0, 1, 1), RILL_INT64, RILL_MPI_MIN));
        FAILS(rill_wait(group), RILL_ERR_INVALID, "has minimum of 8 bytes of int64");
    }
    OK(rill_eval(sum_of_zeros(RILL_INT8, RILL_SHAPE(4))));
}

TEST_ON_RANKS(one_rank_s_failure_or_mistake_fails_the_collective_everywhere)
{
    for (int odd = 0; odd < ranks; odd++) {
        rill_data *data = parts(rank, 1, MOST);
        if (rank == odd)
            OK(SUBMIT(group, go_wrong, NULL, {data, RILL_READ_WRITE}));
        OK(rill_mpi_all_reduce(mpi, group, data, RILL_INT64, RILL_MPI_SUM));
        FAILS(rill_wait(group), RILL_ERR_IO, "the disk is on fire");
        FAILS(rill_data_read(data, values, rill_data_size(data)), RILL_ERR_IO, "on fire");

        rill_mpi_all_gather(mpi, group, parts(rank, 1, 1),
                            fresh(8 * (size_t)ranks + (rank == odd)));
        FAILS(rill_wait(group), RILL_ERR_INVALID, "parts of 8");
        rill_mpi_all_reduce(mpi, group, parts(rank, 1, 1),
                            rank == odd ? RILL_COMPLEX128 : RILL_INT8, RILL_MPI_SUM);
        FAILS(rill_wait(group), RILL_ERR_INVALID, "8 bytes are no whole number of complex128");

        rill_tensor *index = rill_full(s, RILL_INT32, RILL_SHAPE(1), rank == odd ? 9 : 0);
        rill_tensor *taken = rill_take(s, rill_ones(s, RILL_FLOAT32, RILL_SHAPE(3)), index, 0);
        FAILS(rill_eval(rill_mpi_all_gather_tensor(mpi, s, taken)), RILL_ERR_INVALID, "take");
        FAILS(rill_eval(rill_mpi_broadcast_tensor(mpi, rank == odd ? NULL : s, index, 0)),
              RILL_ERR_INVALID, "NULL");
    }
}
