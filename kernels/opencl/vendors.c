/* What differs between the makers of devices, beyond the limits that their drivers report. */
#include "kernels/opencl/opencl.h"

#include <string.h>

/* An AMD core has only the local memory that one group may use, so a tile takes half. An Intel
 * compute unit is one of the eight or more that share a group's local memory, and its work-items
 * have fewer registers. */
static const struct vendor vendors[] = {
    {NVIDIA, .units_in_core = 1, .lanes = 128, .registers = 1 << 16, .most_sums = 128,
     .local_share = 1, .tiles_beat_blas = true},
    {AMD, .units_in_core = 1, .lanes = 64, .registers = 1 << 17, .most_sums = 64, .local_share = 2},
    {INTEL, .units_in_core = 8, .lanes = 64, .registers = 1 << 16, .most_sums = 32,
     .local_share = 2},
    {0, .units_in_core = 1, .lanes = 64, .registers = 1 << 16, .most_sums = 32, .local_share = 2},
};

const struct vendor *vendor_of(cl_uint id)
{
    const struct vendor *vendor = vendors;
    while (vendor->id && vendor->id != id)
        vendor++;
    return vendor;
}

/* By their names in LLVM's guide to AMD's GPUs. A name may go on with features, after a colon. */
bool is_amd_integrated(const char *name)
{
    static const char *const names[] = {"gfx902",  "gfx909",  "gfx90c",  "gfx1013",
                                        "gfx1033", "gfx1035", "gfx1036", "gfx1103",
                                        "gfx1150", "gfx1151", "gfx1152", "gfx1153"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcspn(name, ":|") == strlen(names[i]) && !strncmp(name, names[i], strlen(names[i])))
            return true;
    return false;
}
