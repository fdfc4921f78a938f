/* Hand-written kernels. plain.c tries several values of WIDTH, the floats in a Vector, and of GROUP.
 * With a GROUP of 1 an item reads a run of its own, which suits CPUs; otherwise reads coalesce. */
#define JOINED(a, b) a##b
#define JOIN(a, b) JOINED(a, b)
typedef JOIN(float, WIDTH) Vector;

#define PLUS(a, b) ((a) + (b))

/* Of a vector's floats, and then of the whole group's. */
#define DEFINE_FOLD(name, with) \
    float name(Vector vector, local float *shared) \
    { \
        float parts[WIDTH]; \
        JOIN(vstore, WIDTH)(vector, 0, parts); \
        float total = parts[0]; \
        for (int i = 1; i < WIDTH; i++) \
            total = with(total, parts[i]); \
        if (GROUP == 1) \
            return total; \
        int id = get_local_id(0); \
        shared[id] = total; \
        barrier(CLK_LOCAL_MEM_FENCE); \
        for (int step = GROUP / 2; step > 0; step /= 2) { \
            if (id < step) \
                shared[id] = with(shared[id], shared[id + step]); \
            barrier(CLK_LOCAL_MEM_FENCE); \
        } \
        return shared[0]; \
    }
DEFINE_FOLD(add_up, PLUS)
DEFINE_FOLD(largest, max)

/* Each group has a run of RUN floats. */
#define STEPS (RUN / WIDTH / GROUP)
#define AT(step) (get_group_id(0) * (RUN / WIDTH) + (step) * GROUP + get_local_id(0))

kernel void copy(global Vector *restrict out, global const Vector *a)
{
    for (int i = 0; i < STEPS; i++)
        out[AT(i)] = a[AT(i)];
}

kernel void map(global Vector *restrict out, global const Vector *a, global const Vector *b,
                global const Vector *c)
{
    for (int i = 0; i < STEPS; i++)
        out[AT(i)] = tanh(a[AT(i)] * b[AT(i)] + c[AT(i)]) * 0.5f + a[AT(i)];
}

/* Twice over, this adds RUN * RUN floats. */
kernel void sum(global float *restrict out, global const Vector *a)
{
    local float shared[GROUP];
    Vector part = 0;
    for (int i = 0; i < STEPS; i++)
        part += a[AT(i)];
    float total = add_up(part, shared);
    if (get_local_id(0) == 0)
        out[get_group_id(0)] = total;
}

/* A row is a run. It is read once, and stays in private memory. */
kernel void softmax(global Vector *restrict out, global const Vector *a)
{
    local float for_top[GROUP], for_total[GROUP];
    Vector row[STEPS], tops = -INFINITY, totals = 0;
    for (int i = 0; i < STEPS; i++)
        tops = max(tops, row[i] = a[AT(i)]);
    float top = largest(tops, for_top);
    for (int i = 0; i < STEPS; i++)
        totals += row[i] = exp(row[i] - top);
    float scale = 1 / add_up(totals, for_total);
    for (int i = 0; i < STEPS; i++)
        out[AT(i)] = row[i] * scale;
}
