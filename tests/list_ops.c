/* Prints docs/ops.md from the op table. */
#include "tests/table.h"

#include <stdio.h>

static const struct row {
    const char *name;
    enum family family;
    unsigned accepts;
    bool has_gradient;
} rows[] = {
#define ELEMENTWISE(name, n, accepts, gives, ...) \
    {#name, FAMILY_ELEMENTWISE, KIND_##accepts,   \
     ELEMENTWISE_HAS_GRADIENT(KIND_##accepts, GIVES_##gives)},
#define REDUCTION(name, over, kernel, accepts, gives, ...) \
    {#name, FAMILY_STATISTICS, KIND_##accepts, REDUCTION_HAS_GRADIENT(GIVES_##gives)},
#define COMPOSED(name, family, accepts, has_gradient) \
    {#name, FAMILY_##family, KIND_##accepts, has_gradient},
    ELEMENTWISE_OPS(ELEMENTWISE) REDUCTION_OPS(REDUCTION) COMPOSED_OPS(COMPOSED)};

static const char *const titles[] = {
    [FAMILY_CREATION] = "Creation",
    [FAMILY_RANDOM] = "Random numbers",
    [FAMILY_VIEW] = "Views",
    [FAMILY_ELEMENTWISE] = "Element-wise",
    [FAMILY_MANIPULATION] = "Joining, repeating and padding",
    [FAMILY_INDEXING] = "Indexing",
    [FAMILY_SORTING] = "Sorting and searching",
    [FAMILY_SETS] = "Shapes that depend on values",
    [FAMILY_STATISTICS] = "Reductions and scans",
    [FAMILY_PRODUCT] = "Products",
    [FAMILY_NETWORK] = "Neural networks",
    [FAMILY_KEYED] = "Random numbers from keys",
    [FAMILY_LINALG] = "Linear algebra",
    [FAMILY_FOURIER] = "Fourier transforms",
    [FAMILY_QUANTIZED] = "Quantized arithmetic",
};

static void print_kinds(unsigned accepts)
{
    static const struct {
        unsigned kinds;
        const char *name;
    } sets[] = {{KIND_ANY, "any"},
                {KIND_PLAIN, "any but objects"},
                {KIND_BOOL, "bool"},
                {KIND_INTEGER, "integer"},
                {KIND_FLOAT, "float"},
                {KIND_COMPLEX, "complex"},
                {RILL_KIND_QUANTIZED, "quantized"},
                {RILL_KIND_FLOAT8, "float8"}};
    for (size_t i = 0; accepts; i++) {
        if ((accepts & sets[i].kinds) == sets[i].kinds) {
            accepts &= ~sets[i].kinds;
            printf("%s%s", sets[i].name, accepts ? ", " : "");
        }
    }
}

int main(void)
{
    printf(
        "# Ops\n\n"
        "Each op is the function `rill_` and its name; the headers give its arguments. *Dtypes* "
        "are those\n"
        "of its first operand, or those that it can make. `make list-ops` writes this page from\n"
        "`ops/table.h`.\n");
    for (size_t family = 0; family < sizeof titles / sizeof *titles; family++) {
        printf("\n## %s\n\n| Op | Dtypes | Gradient |\n|---|---|---|\n", titles[family]);
        for (const struct row *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
            if (row->family != family)
                continue;
            printf("| `%s` | ", row->name);
            print_kinds(row->accepts);
            printf(" | %s |\n", row->has_gradient ? "yes" : "no");
        }
    }
    return fflush(stdout) != 0;
}
