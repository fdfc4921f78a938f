/* Prints the end of docs/models.md, from the table of ONNX ops. */
#include "onnx/ops/shared.h"

#include <stdio.h>

/* An op whose meaning has changed has several rows in a row. */
static void print_family(const char *title, const struct onnx_op *ops)
{
    printf("| %s |", title);
    for (const struct onnx_op *op = ops; op->name; op++) {
        bool is_theirs = !strncmp(op->name, MS, strlen(MS));
        if (op == ops || strcmp(op[-1].name, op->name) != 0)
            printf("%s %s%s%s", op == ops ? "" : ",", is_theirs ? "ms." : "",
                   op->name + (is_theirs ? strlen(MS) : 0), op->flags & EAGER ? "†" : "");
    }
    puts(" |");
}

int main(void)
{
    puts("| Family | Ops |\n|---|---|");
#define PRINT_FAMILY(name, title) print_family(title, onnx_##name##_ops);
    ONNX_FAMILIES(PRINT_FAMILY)
    return 0;
}
