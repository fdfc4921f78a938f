#include "kernels/opencl/heavy/multiply.h"

#include "kernels/opencl/heavy/factors.h"
#include "kernels/opencl/heavy/large.h"
#include "kernels/opencl/heavy/operands.h"
#include "kernels/opencl/heavy/products.h"
#include "kernels/opencl/heavy/shapes.h"
#include "kernels/opencl/heavy/weights.h"

rill_status product_solve(struct job job, const struct problem *problem,
                          const struct tiling *tiling, void *const inputs[MOST_INPUTS],
                          bool *is_allowed)
{
    return tiling->method == BLAS ? multiply_large(job, problem, inputs, is_allowed)
                                  : product_by_template(job, problem, tiling, inputs, is_allowed);
}

/* Only the elements of `before` that are not finite are computed. */
static rill_status redo(struct job job, struct problem *problem, void *const inputs[MOST_INPUTS])
{
    Product *p = &problem->product;
    p->splits = 1;
    p->sums_lead = p->n;
    p->sums_apart = p->m * p->n;
    return product_finish(job, problem, p, inputs, job.buffers[0]);
}

/* A batch of very many axes takes several launches. */
static rill_status multiply_batches(struct job job, struct problem *problem,
                                    void *const inputs[MOST_INPUTS])
{
    const rill_kernel *k = job.kernel;
    const rill_product *all = k->product;
    Product *p = &problem->product;
    rill_status status = k->kind == RILL_KERNEL_MATMUL_REDO ? launch_map(job) : RILL_OK;
    for (int64_t i = 0; !status && i < batches_in(all); i++) {
        p->first_row = i * p->batch.count * p->m;
        p->a.start = batch_start(all, &all->a.batch, i);
        p->b.start = batch_start(all, &all->b.batch, i);
        if (k->integers) {
            p->c.start = batch_start(all, &k->integers->a_zero, i);
            p->d.start = batch_start(all, &k->integers->b_zero, i);
        }
        status = k->kind == RILL_KERNEL_MATMUL_REDO
                     ? redo(job, problem, inputs)
                     : shapes_solve(job, problem, inputs, product_solve);
    }
    return status;
}

rill_status launch_product(struct job job)
{
    struct problem problem;
    product_describe(job.kernel, &problem);
    void *inputs[MOST_INPUTS];
    for (size_t i = 0; i < MOST_INPUTS; i++)
        inputs[i] = problem.inputs[i].dtype ? job.buffers[problem.inputs[i].buffer] : NULL;
    if (job.kernel->product)
        return multiply_batches(job, &problem, inputs);
    if (!job.kernel->windows)
        return shapes_solve(job, &problem, inputs, product_solve);
    rill_status status = weights_borrow(job, &inputs[B]);
    if (status)
        return status;
    status = shapes_solve(job, &problem, inputs, product_solve);
    weights_return(job, inputs[B]);
    return status;
}
