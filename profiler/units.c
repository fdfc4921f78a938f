#include "profiler/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *scaled(char text[], double value, double step, const char *const units[4])
{
    size_t unit = 0;
    for (; unit < 3 && value >= 999.5; unit++)
        value /= step;
    int decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    snprintf(text, QUANTITY_SIZE, "%.*f %s", decimals, value, units[unit]);
    return text;
}

const char *time_text(char text[], double nanoseconds)
{
    return scaled(text, nanoseconds, 1000, (const char *[]){"ns", "µs", "ms", "s"});
}

const char *bytes_text(char text[], double bytes)
{
    return scaled(text, bytes, 1024, (const char *[]){"bytes", "KiB", "MiB", "GiB"});
}

const char *count_text(char text[], double count)
{
    if (count < 1000) {
        snprintf(text, QUANTITY_SIZE, "%.0f", count);
    } else {
        size_t used = strlen(count_text(text, floor(count / 1000)));
        snprintf(text + used, QUANTITY_SIZE - used, ",%03.0f", fmod(count, 1000));
    }
    return text;
}
