#include "base/fpmode.h"

#include <math.h>

/* volatile keeps each operation between the changes of mode. */

double fpmode_subtract(double a, double b)
{
    fpmode callers = fpmode_default();
    volatile double in = a, out = in - b;
    fpmode_restore(callers);
    return out;
}

double fpmode_divide(double a, double b)
{
    fpmode callers = fpmode_default();
    volatile double in = a, out = in / b;
    fpmode_restore(callers);
    return out;
}

double fpmode_sqrt(double a)
{
    fpmode callers = fpmode_default();
    volatile double in = a, out = sqrt(in);
    fpmode_restore(callers);
    return out;
}
