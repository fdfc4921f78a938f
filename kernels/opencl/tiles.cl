/* Batched matrix products with 64-bit indices. tiles.c puts templates/wide.cl first, and defines:
 *   Real; PARTS, the reals in an Element; and GROUP, the work-group size;
 *   for `tiled`, the sizes that are explained there.
 *
 * An element that comes out infinite or NaN is found again in a wider range. If a product `redoes`,
 * `out` has been filled already, and that is all that is done. */
#define JOINED(a, b) a##b
#define JOIN(a, b) JOINED(a, b)

typedef Total Element;
#ifdef COMPLEX
#define TIMES(a, b) (Element)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x)
#define IS_EACH(test, z) (test((z).x) && test((z).y))
#else
#define TIMES(a, b) (a * b)
#define IS_EACH(test, x) test(x)
#endif

typedef struct {
    long start, row_step, column_step, batch_steps[4];
} Matrix;

/* The batch's axes are listed innermost first. */
typedef struct {
    long m, n, k, count, rank, dims[4], out_start, lanes, lanes_adjacent, redoes;
    Matrix a, b;
} Product;

#define KERNEL(name) \
    kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void name( \
        global Element *restrict out, global const Element *a, global const Element *b, \
        Product p, long first_group)

/* Moves `a` and `b` to a matrix of the batch. Unrolled, it keeps `p` out of private memory. */
#define SEEK(index) \
    long rest = index; \
    a += p.a.start, b += p.b.start; \
    _Pragma("unroll") for (int axis = 0; axis < 4; axis++) \
    { \
        if (axis < p.rank) { \
            long outer = axis + 1 < p.rank ? rest / p.dims[axis] : 0; \
            long at = rest - outer * p.dims[axis]; \
            a += at * p.a.batch_steps[axis], b += at * p.b.batch_steps[axis]; \
            rest = outer; \
        } \
    }

/* Every `stride`th term from the first, in a wide sum. */
#define ADD_WIDELY(xs, ys, first, stride) \
    for (long j = first; j < p.k && !IS_EACH(isnan, scaled); j += stride) \
        wide_add_product(&plain, &scaled, (xs)[j * p.a.column_step], (ys)[j * p.b.row_step]);

#ifdef DOTS

/* For tiny and skinny matrices: `lanes` work-items share the sum for each element. */
KERNEL(dots)
{
    local Element plains[GROUP], scaleds[GROUP];
    int id = get_local_id(0), lanes = p.lanes, side_by_side = GROUP / lanes;
    int lane = p.lanes_adjacent ? id % lanes : id / side_by_side;
    int slot = p.lanes_adjacent ? id / lanes : id % side_by_side;
    long i = (first_group + get_group_id(0)) * side_by_side + slot;
    bool wanted = i < p.count * p.m * p.n;
    if (wanted && p.redoes)
        wanted = !IS_EACH(isfinite, out[p.out_start + i]);
    Element plain = 0, scaled = 0;
    if (wanted) {
        long line = i / p.n, matrix = line / p.m;
        SEEK(matrix)
        a += (line - matrix * p.m) * p.a.row_step, b += (i - line * p.n) * p.b.column_step;
        Element sum = 0;
        for (long j = lane; j < p.k; j += lanes) {
            Element x = a[j * p.a.column_step], y = b[j * p.b.row_step];
            sum += TIMES(x, y);
        }
        if (IS_EACH(isfinite, sum))
            wide_add(&plain, &scaled, sum, (Element)(1));
        else
            ADD_WIDELY(a, b, lane, lanes)
    }
    plains[lane * side_by_side + slot] = plain;
    scaleds[lane * side_by_side + slot] = scaled;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (wanted && lane == 0) {
        for (int other = 1; other < lanes; other++) {
            plain += plains[other * side_by_side + slot];
            scaled += scaleds[other * side_by_side + slot];
        }
        out[p.out_start + i] = wide_value(plain, scaled);
    }
}

#else

/* A group is DOWN by ACROSS work-items, and each keeps ROWS vectors of WIDTH reals in registers.
 * The group copies DEPTH of the inner axis at a time into local memory, LOADERS items to a line. */
#define COLUMNS (WIDTH / PARTS)
#define TILE_ROWS (DOWN * ROWS)
#define TILE_COLUMNS (ACROSS * COLUMNS)
#define A_LEAD (DEPTH + 1) /* padded against bank conflicts */
#define B_LEAD (TILE_COLUMNS + COLUMNS)
typedef JOIN(Real, WIDTH) Vector;

/* Reads along whichever axis is contiguous. */
#if LOADERS == 1 /* PoCL 5's compiler crashes on these loops once they are inlined */
__attribute__((noinline))
#endif
void stage(local Element *to, int lead, global const Element *from, long row_step,
           long column_step, int rows, int columns, int id)
{
    if (column_step == 1) {
        for (int row = id / LOADERS; row < rows; row += GROUP / LOADERS)
            for (int column = id % LOADERS; column < columns; column += LOADERS)
                to[row * lead + column] = from[row * row_step + column];
    } else {
        for (int column = id / LOADERS; column < columns; column += GROUP / LOADERS)
            for (int row = id % LOADERS; row < rows; row += LOADERS)
                to[row * lead + column] = from[column * column_step + row];
    }
}

KERNEL(tiled)
{
    local Element a_tile[TILE_ROWS * A_LEAD];
    local Vector b_tile[DEPTH * B_LEAD / COLUMNS];
    long across = (p.n + TILE_COLUMNS - 1) / TILE_COLUMNS, down = (p.m + TILE_ROWS - 1) / TILE_ROWS;
    long tile = first_group + get_group_id(0), matrix = tile / (across * down);
    long top = tile / across % down * TILE_ROWS, left = tile % across * TILE_COLUMNS;
    int rows = min(p.m - top, (long)TILE_ROWS), columns = min(p.n - left, (long)TILE_COLUMNS);
    int id = get_local_id(0), row = id / ACROSS * ROWS, column = id % ACROSS * COLUMNS;
    bool wanted = row < rows && column < columns;
    SEEK(matrix)
    a += top * p.a.row_step, b += left * p.b.column_step;

    /* What an item reads past the matrix's edge is never stored, but must be defined. */
    for (int j = id; j < DEPTH; j += GROUP) {
        for (int i = rows; i % ROWS; i++)
            a_tile[i * A_LEAD + j] = 0;
        for (int i = columns; i % COLUMNS; i++)
            ((local Element *)b_tile)[j * B_LEAD + i] = 0;
    }

    /* A complex row has two sums: of b times the real parts of a, and times the imaginary. */
    Vector sums[ROWS * PARTS];
#pragma unroll
    for (int i = 0; i < ROWS * PARTS; i++)
        sums[i] = 0;
    for (long done = p.redoes ? p.k : 0; done < p.k; done += DEPTH) {
        int depth = min(p.k - done, (long)DEPTH);
        stage(a_tile, A_LEAD, a + done * p.a.column_step, p.a.row_step, p.a.column_step, rows,
              depth, id);
        stage((local Element *)b_tile, B_LEAD, b + done * p.b.row_step, p.b.row_step,
              p.b.column_step, depth, columns, id);
        barrier(CLK_LOCAL_MEM_FENCE);
        local const Real *x = (local const Real *)(a_tile + row * A_LEAD);
        for (int j = 0; j < (wanted ? depth : 0); j++) {
            Vector y = b_tile[j * (B_LEAD / COLUMNS) + id % ACROSS];
#pragma unroll
            for (int i = 0; i < ROWS * PARTS; i++)
                sums[i] += x[(i / PARTS * A_LEAD + j) * PARTS + i % PARTS] * y;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    out += p.out_start + (matrix * p.m + top + row) * p.n + left + column;
    bool is_whole = column + COLUMNS <= columns;
    bool is_in_doubt = false;
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        Vector sum = sums[i * PARTS];
#if PARTS == 2
        sum.even -= sums[2 * i + 1].odd;
        sum.odd += sums[2 * i + 1].even;
#endif
        global Real *to = (global Real *)(out + i * p.n);
        if (row + i < rows && p.redoes) {
            sum = is_whole ? JOIN(vload, WIDTH)(0, to) : (Vector)(NAN);
        } else if (row + i < rows && is_whole) {
            JOIN(vstore, WIDTH)(sum, 0, to);
        } else if (row + i < rows) {
            Real parts[WIDTH];
            JOIN(vstore, WIDTH)(sum, 0, parts);
            for (int j = 0; j < (columns - column) * PARTS; j++)
                to[j] = parts[j];
        }
        is_in_doubt |= !all(isfinite(sum));
    }
    for (int i = 0; is_in_doubt && i < min(ROWS, rows - row); i++) {
        for (int c = 0; c < min(COLUMNS, columns - column); c++) {
            if (IS_EACH(isfinite, out[i * p.n + c]))
                continue;
            Element plain = 0, scaled = 0;
            ADD_WIDELY(a + (row + i) * p.a.row_step, b + (column + c) * p.b.column_step, 0, 1)
            out[i * p.n + c] = wide_value(plain, scaled);
        }
    }
}

#endif
