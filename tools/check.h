/* `rill check`: each kernel class on a device, against the CPU. */
#ifndef TOOLS_CHECK_H
#define TOOLS_CHECK_H

#include <rill/rill.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* `arguments` ends with NULL. Returns the exit status. */
int check_command(char **arguments);
extern const char check_usage[];

/* One computation, which is made once for the CPU and once for the device. */
struct trial {
    rill_scope *s, *host; /* on the device under test, and on the CPU */
    rill_device *device;
    rill_dtype dtype;
    size_t part;
    bool small;
    rill_random stream;
};

/* check_cases.c: the rows of the table. */
struct check_case {
    const char *name;
    rill_tensor *(*make)(struct trial *t); /* NULL once `part` is past the last */
    unsigned kinds;
    const char *usual; /* the dtypes that are always tried; each costs a compile */
    /* A float may be off by `tolerance` epsilons of its size, or of `floor` if that is more. With
     * no tolerance, the sign of a zero counts too. */
    double tolerance, floor;
};
extern const struct check_case check_cases[];
extern const size_t n_check_cases;

/* check_maps.c: element-wise cases. */
rill_tensor *check_exact(struct trial *t);
rill_tensor *check_comparisons(struct trial *t);
rill_tensor *check_functions(struct trial *t);
rill_tensor *check_casts(struct trial *t);

/* check_heavy.c: products, images and attention. */
rill_tensor *check_products(struct trial *t);
rill_tensor *check_large_products(struct trial *t);
rill_tensor *check_integer_products(struct trial *t);
rill_tensor *check_block_products(struct trial *t);
rill_tensor *check_convolutions(struct trial *t);
rill_tensor *check_poolings(struct trial *t);
rill_tensor *check_attention(struct trial *t);
rill_tensor *check_wide_indices(struct trial *t);

/* check_values.c: operands of the trial's dtype, on its device. */
rill_tensor *values_special(struct trial *t); /* a vector */
rill_tensor *values_between(struct trial *t, rill_shape shape, double low, double high);
rill_tensor *values_mixed(struct trial *t, rill_shape shape); /* with ties and special values */
rill_tensor *values_indices(struct trial *t, rill_shape shape, int64_t extent); /* int64 */

struct difference {
    double error; /* in epsilons; infinite where nothing but equality will do */
    char where[200];
};

/* The worst one. Both tensors are read in `host`. */
rill_status values_compare(rill_scope *host, rill_tensor *actual, rill_tensor *expected,
                           const struct check_case *c, struct difference *worst);

#endif
