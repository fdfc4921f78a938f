#include "scheduler/devices/device.h"

#include "base/status.h"

rill_status device_refuse(const rill_device *device, size_t largest, size_t total)
{
    bool too_large = largest > device->info.largest_buffer;
    return rill_fail(RILL_ERR_MEMORY, "%s needs %zu bytes %s, and has %zu available", device->name,
                     too_large ? largest : total, too_large ? "in one buffer" : "at once",
                     too_large ? device->info.largest_buffer : device->info.memory);
}

const char *rill_device_name(const rill_device *device)
{
    return runtime_check(device ? device->rt : NULL, __func__) ? NULL : device->name;
}

rill_runtime *rill_device_runtime(const rill_device *device)
{
    return runtime_check(device ? device->rt : NULL, __func__) ? NULL : device->rt;
}

bool rill_device_is_gpu(const rill_device *device)
{
    return device && device->is_gpu;
}

const char *rill_device_description(const rill_device *device)
{
    return runtime_check(device ? device->rt : NULL, __func__) ? NULL : device->info.description;
}
