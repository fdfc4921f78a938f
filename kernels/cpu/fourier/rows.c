/* A tile has some neighbouring columns of the signal's matrix, one in each lane. They are
 * transformed, and turned into tiles that have a row in each lane. Each step of a transform goes
 * over tiles that are independent, so the workers can share it. */
#include "kernels/cpu/fourier/rows.h"

#include "kernels/cpu/reals.h"
#include "kernels/cpu/split.h"

/* Elements in a row, and the slots of a tile of them. The rest of the matrix is zeros. */
struct signal {
    char *data;
    struct fft_side side;
};

struct job {
    struct fft_row row;
    const struct fourier_loops *loops;
    struct signal in, out;
    double scale;
    char *rows, *back_rows; /* the tiles of the rows of the plan's two matrices */
};

/* ---- Room ---- */

static int64_t tiles_of(const struct fft_plan *plan, const struct fft_passes *across)
{
    return CEIL_DIV(across->count, plan->problem.loops->lanes);
}

/* A step has room for two tiles. */
static int64_t longest_tile(const struct fft_plan *plan)
{
    return MAX(fft_tile_bytes(plan, &plan->matrix.column), fft_tile_bytes(plan, &plan->matrix.row));
}

static int64_t rows_bytes(const struct fft_plan *plan, const struct fft_matrix *matrix)
{
    return tiles_of(plan, &matrix->column) * fft_tile_bytes(plan, &matrix->row);
}

size_t fft_row_room(const struct fft_plan *plan)
{
    return (size_t)(2 * longest_tile(plan) + rows_bytes(plan, &plan->matrix) +
                    rows_bytes(plan, &plan->back));
}

static struct job job_for(const struct fft_row *row)
{
    const struct fft_plan *plan = row->plan;
    char *rows = row->room + 2 * longest_tile(plan);
    return (struct job){*row,
                        plan->problem.loops,
                        {(char *)row->in, plan->in},
                        {row->out, plan->out},
                        fft_scale(plan, row->scale),
                        rows,
                        rows + rows_bytes(plan, &plan->matrix)};
}

/* ---- Tiles ---- */

/* A signal may end within a row of the matrix, so a tile has whole rows and perhaps a shorter one.
 */
static void find_columns(const struct job *job, const struct signal *signal, int64_t columns,
                         int64_t tile, struct fft_signals pieces[2])
{
    int64_t first = tile * job->loops->lanes, lanes = MIN(job->loops->lanes, columns - first);
    int64_t parts = signal->side.parts, size = parts * job->row.plan->real_size;
    int64_t rows = (signal->side.count + columns - first - lanes) / columns;
    int64_t rest = signal->side.count - rows * columns - first;
    pieces[0] = (struct fft_signals){fft_columns_of(parts), signal->data + first * size,
                                     rows * parts, lanes, columns * parts};
    pieces[1] = (struct fft_signals){0};
    if (rest > 0)
        pieces[1] =
            (struct fft_signals){pieces->layout, pieces->data + rows * columns * size, parts, rest};
}

static void load_columns(const struct job *job, char *points, int64_t rows, int64_t tile)
{
    const struct fft_plan *plan = job->row.plan;
    const fft_slot *slots = job->in.side.slots;
    struct fft_signals pieces[2];
    find_columns(job, &job->in, plan->matrix.row.count, tile, pieces);
    if (pieces->count < 2 * rows)
        memset(points, 0, (size_t)(rows * plan->point_size));
    job->loops->load[pieces->layout](points, slots, pieces);
    if (pieces[1].count)
        job->loops->load[pieces->layout](points, slots + pieces->count, pieces + 1);
}

static void store_columns(const struct job *job, const char *points, int64_t columns, int64_t tile)
{
    const fft_slot *slots = job->out.side.slots;
    struct fft_signals pieces[2];
    find_columns(job, &job->out, columns, tile, pieces);
    job->loops->store[pieces->layout](pieces, points, slots, job->scale);
    if (pieces[1].count)
        job->loops->store[pieces->layout](pieces + 1, points, slots + pieces->count, job->scale);
}

/* Transform a tile of columns, and put its part of each row in `rows`. */
static void transform_and_turn(const struct job *job, const struct fft_matrix *matrix, char *rows,
                               char *points, int64_t tile)
{
    const struct fft_plan *plan = job->row.plan;
    int64_t first = tile * job->loops->lanes, count = matrix->column.count;
    struct fft_twiddles twiddles = {matrix->points, matrix->numbers, count};
    if (twiddles.numbers)
        twiddles.numbers += tile * count * 2 * plan->real_size;
    else
        twiddles.points += tile * count * plan->point_size;
    job->loops->transform(points, 1, &matrix->column);
    job->loops->turn(rows, fft_tile_bytes(plan, &matrix->row), matrix->row.order + first,
                     matrix->row.count - first, points, &twiddles);
}

static char *transformed_rows(const struct job *job, const struct fft_matrix *matrix, char *rows,
                              int64_t tile)
{
    char *points = rows + tile * fft_tile_bytes(job->row.plan, &matrix->row);
    job->loops->transform(points, 1, &matrix->row);
    return points;
}

/* ---- Steps ---- */

typedef void step_fn(const struct job *job, int64_t tile, char *room);

struct step {
    const struct job *job;
    step_fn *run;
};

static rill_status run_tiles(void *context, int64_t first, int64_t end)
{
    const struct step *step = context;
    const struct cpu *cpu = step->job->row.cpu;
    size_t bytes = 2 * (size_t)longest_tile(step->job->row.plan);
    void *room;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &room);
    if (status)
        return status;
    for (int64_t tile = first; tile < end; tile++)
        step->run(step->job, tile, room);
    cpu->host->give_back(cpu->device, room, bytes);
    return RILL_OK;
}

static rill_status run_step(const struct job *job, step_fn *run, int64_t tiles)
{
    enum { PARTS_EACH = 8 };
    if (job->row.is_shared)
        return split_range(job->row.cpu, tiles,
                           CEIL_DIV(tiles, PARTS_EACH * (int64_t)job->row.cpu->workers), run_tiles,
                           &(struct step){job, run});
    for (int64_t tile = 0; tile < tiles; tile++)
        run(job, tile, job->row.room);
    return RILL_OK;
}

static void transform_columns(const struct job *job, int64_t tile, char *room)
{
    const struct fft_plan *plan = job->row.plan;
    load_columns(job, room, plan->matrix.column.count, tile);
    if (tile == 0 && fft_halves_first_term(plan))
        fft_halve_first_term(plan, room, plan->in.slots, 1);
    transform_and_turn(job, &plan->matrix, job->rows, room, tile);
}

static void transform_rows(const struct job *job, int64_t tile, char *room)
{
    (void)room;
    const struct fft_matrix *matrix = &job->row.plan->matrix;
    store_columns(job, transformed_rows(job, matrix, job->rows, tile), matrix->column.count, tile);
}

static rill_status transform_smooth(const struct job *job)
{
    const struct fft_plan *plan = job->row.plan;
    rill_status status = run_step(job, transform_columns, tiles_of(plan, &plan->matrix.row));
    return status ? status : run_step(job, transform_rows, tiles_of(plan, &plan->matrix.column));
}

/* ---- Bluestein's method ----
 *
 * As jk = (j^2 + k^2 - (k - j)^2) / 2, a transform is a product with the chirp e^(-pi i j^2 / n), a
 * convolution with its conjugate, and another such product. The swap in the middle product makes
 * the way back a forward transform, and conjugates the filter. The last one undoes it. */

static int64_t chirp_rows(const struct fft_plan *plan)
{
    return CEIL_DIV(fft_points(&plan->problem), plan->matrix.row.count);
}

static char *chirp_tile(const struct fft_plan *plan, int64_t tile)
{
    return plan->chirp + tile * chirp_rows(plan) * plan->point_size;
}

static char *filter_tile(const struct fft_plan *plan, int64_t tile)
{
    return plan->filter + tile * plan->matrix.row.count * plan->point_size;
}

static void begin_convolution(const struct job *job, int64_t tile, char *room)
{
    const struct fft_plan *plan = job->row.plan;
    const struct fft_passes *column = &plan->matrix.column;
    char *loaded = room + longest_tile(plan);
    load_columns(job, loaded, chirp_rows(plan), tile);
    if (tile == 0 && fft_halves_first_term(plan))
        fft_halve_first_term(plan, loaded, plan->in.slots, 1);
    memset(room, 0, (size_t)(column->count * plan->point_size));
    job->loops->swap_and_multiply(room, column->order, loaded, chirp_tile(plan, tile),
                                  chirp_rows(plan));
    transform_and_turn(job, &plan->matrix, job->rows, room, tile);
}

static void apply_filter(const struct job *job, int64_t tile, char *room)
{
    const struct fft_plan *plan = job->row.plan;
    const struct fft_passes *row = &plan->matrix.row;
    const char *terms = transformed_rows(job, &plan->matrix, job->rows, tile);
    job->loops->swap_and_multiply(room, row->order, terms, filter_tile(plan, tile), row->count);
    transform_and_turn(job, &plan->back, job->back_rows, room, tile);
}

static void end_convolution(const struct job *job, int64_t tile, char *room)
{
    (void)room;
    const struct fft_plan *plan = job->row.plan;
    char *points = transformed_rows(job, &plan->back, job->back_rows, tile);
    job->loops->swap_and_multiply(points, NULL, points, chirp_tile(plan, tile), chirp_rows(plan));
    store_columns(job, points, plan->matrix.row.count, tile);
}

static rill_status convolve(const struct job *job)
{
    const struct fft_plan *plan = job->row.plan;
    int64_t tiles = tiles_of(plan, &plan->matrix.row);
    rill_status status = run_step(job, begin_convolution, tiles);
    status = status ? status : run_step(job, apply_filter, tiles_of(plan, &plan->matrix.column));
    return status ? status : run_step(job, end_convolution, tiles);
}

/* Number j of the chirp, which is the same at -j, and 0 beyond the signal's length. */
static struct root chirp_at(int64_t j, int64_t n)
{
    __extension__ int64_t square =
        (int64_t)((unsigned __int128)j * (uint64_t)j % (uint64_t)(2 * n));
    return j < n ? fft_root(square, 2 * n) : (struct root){0};
}

static void make_chirp(const struct job *job, int64_t tile, char *room)
{
    const struct fft_plan *plan = job->row.plan;
    const struct fft_passes *column = &plan->matrix.column;
    int64_t lanes = job->loops->lanes, columns = plan->matrix.row.count;
    for (int64_t i = 0; i < column->count; i++) {
        char *point = room + column->order[i] * plan->point_size;
        for (int64_t lane = 0; lane < lanes; lane++) {
            int64_t j = i * columns + MIN(tile * lanes + lane, columns - 1);
            struct root root =
                chirp_at(MIN(j, column->count * columns - j), fft_points(&plan->problem));
            set_real(plan->problem.dtype, point, lane, root.re);
            set_real(plan->problem.dtype, point, lanes + lane, root.im);
        }
        if (i < chirp_rows(plan))
            memcpy(chirp_tile(plan, tile) + i * plan->point_size, point, (size_t)plan->point_size);
    }
    transform_and_turn(job, &plan->matrix, job->rows, room, tile);
}

/* It is divided by its length, for the way back. */
static void make_filter(const struct job *job, int64_t tile, char *room)
{
    (void)room;
    const struct fft_plan *plan = job->row.plan;
    const struct fft_matrix *matrix = &plan->matrix;
    const char *terms = transformed_rows(job, matrix, job->rows, tile);
    double length = (double)(matrix->column.count * matrix->row.count);
    for (int64_t i = 0; i < matrix->row.count * 2 * job->loops->lanes; i++)
        set_real(plan->problem.dtype, filter_tile(plan, tile), i,
                 real_at(plan->problem.dtype, terms, i) / length);
}

rill_status fft_fill_chirp(const struct cpu *cpu, const struct fft_plan *plan)
{
    void *room;
    rill_status status = cpu->host->borrow(cpu->device, fft_row_room(plan), &room);
    if (status)
        return status;
    struct job job = job_for(&(struct fft_row){cpu, plan, .room = room, .is_shared = true});
    status = run_step(&job, make_chirp, tiles_of(plan, &plan->matrix.row));
    status = status ? status : run_step(&job, make_filter, tiles_of(plan, &plan->matrix.column));
    cpu->host->give_back(cpu->device, room, fft_row_room(plan));
    return status;
}

/* ---- Pairs of reals ---- */

enum { MIXED_TOGETHER = 2048 };

static void mix_some(const struct job *job, int64_t index, char *room)
{
    (void)room;
    const struct fft_mixing *mixing = &job->row.plan->mixing;
    int64_t first = 1 + index * MIXED_TOGETHER;
    job->loops->mix_row(job->out.data, job->in.data, mixing, job->scale, first,
                        MIN(first + MIXED_TOGETHER, mixing->n / 2 + 1));
}

/* The first term and the last are real, and come from the two parts of one. */
static void mix_ends(const struct job *job)
{
    const struct fft_mixing *mixing = &job->row.plan->mixing;
    rill_dtype dtype = job->row.plan->problem.dtype;
    char *out = job->out.data;
    double first = real_at(dtype, job->in.data, 0);
    double other = real_at(dtype, job->in.data, mixing->is_inverse ? 2 * mixing->n : 1);
    set_real(dtype, out, 0, first + other);
    set_real(dtype, out, 1, first - other);
    if (mixing->is_inverse)
        return;
    double scale = dtype == RILL_FLOAT32 ? (float)job->scale : job->scale;
    set_real(dtype, out, 2 * mixing->n, 2 * real_at(dtype, out, 1) * scale);
    set_real(dtype, out, 2 * mixing->n + 1, 0);
    set_real(dtype, out, 0, 2 * real_at(dtype, out, 0) * scale);
    set_real(dtype, out, 1, 0);
}

static rill_status mix(const struct job *job)
{
    mix_ends(job);
    return run_step(job, mix_some, CEIL_DIV(job->row.plan->mixing.n / 2, MIXED_TOGETHER));
}

static rill_status transform(const struct job *job)
{
    return job->row.plan->chirp ? convolve(job) : transform_smooth(job);
}

/* The result holds what the first of the two leaves for the second. */
static rill_status transform_pairs(struct job *job)
{
    const struct fft_mixing *mixing = &job->row.plan->mixing;
    double scale = job->scale;
    job->in.side = (struct fft_side){mixing->n, 2, job->in.side.slots};
    job->out.side = (struct fft_side){mixing->n, 2, job->out.side.slots};
    job->scale = 1;
    rill_status status = mixing->is_inverse ? mix(job) : transform(job);
    job->in.data = job->out.data;
    job->scale = scale;
    return status ? status : mixing->is_inverse ? transform(job) : mix(job);
}

rill_status fft_row(const struct fft_row *row)
{
    const struct fft_plan *plan = row->plan;
    struct job job = job_for(row);
    if (plan->mixing.n)
        return transform_pairs(&job);
    rill_status status = transform(&job);
    if (plan->chirp && plan->problem.is_real && !plan->problem.is_inverse)
        set_real(plan->problem.dtype, row->out, 1, 0); /* the chirps leave a rounding error */
    return status;
}
