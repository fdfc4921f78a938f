#include "scheduler/devices/registry.h"

#include "base/alloc.h"
#include "scheduler/devices/chooser.h"
#include "scheduler/devices/copies.h"
#include "scheduler/devices/plugin.h"
#include "scheduler/devices/serve.h"

#include <stdio.h>
#include <string.h>

static rill_device *open_device(rill_runtime *rt, const rill_backend *backend, size_t index,
                                const char *name, size_t slot)
{
    rill_device *device = alloc_aligned(sizeof *device, "a device");
    if (!device)
        return NULL;
    *device = (rill_device){
        .rt = rt, .backend = *backend, .copy_speed = COPY_SPEED, .lock = PTHREAD_MUTEX_INITIALIZER};
    snprintf(device->name, sizeof device->name, "%s", name);
    device->is_gpu = backend->is_gpu && backend->is_gpu(index);
    lane_init(&device->lane, rt, &device_service, &device->pool, 1);
    device->lane.name = device->name;
    device->lane.slot = slot;
    rill_options options = rt->settings;
    options.workers = MIN(options.workers, rt->topology.n_cpus); /* that can share a kernel */
    if (backend->open(device, index, &options, &device->info, &device->state)) {
        free(device);
        return NULL;
    }
    copies_init(device);
    if (slot > 0 && lane_start(&device->lane)) {
        backend->close(device->state);
        free(device);
        return NULL;
    }
    atomic_store(&rt->devices[slot], device);
    return device;
}

rill_status devices_open_cpu(rill_runtime *rt, rill_backend_entry_fn *entry)
{
    rill_backend backend;
    if (!plugin_connect(entry, "cpu", &backend))
        rt->cpu = open_device(rt, &backend, 0, "cpu", 0);
    return rt->cpu ? RILL_OK : last_error()->status;
}

void devices_close(rill_runtime *rt)
{
    rill_device *device;
    for (size_t slot = 0; slot <= MAX_DEVICES && (device = atomic_load(&rt->devices[slot]));
         slot++) {
        lane_stop(&device->lane);
        device->backend.close(device->state);
        failure_release(device->lost);
    }
}

void devices_free(rill_runtime *rt)
{
    for (size_t slot = 0; slot <= MAX_DEVICES; slot++)
        free(atomic_load(&rt->devices[slot]));
    free(rt->automatic);
    free(rt->chooser);
    plugins_free(rt);
}

/* ---- Names ---- */

/* "gpu" is not a plugin, but those of OpenCL's devices that are GPUs. */
struct kind {
    const struct plugin *plugin;
    bool gpus_only;
    size_t total; /* of the plugin's devices */
};

static size_t kind_length(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    return length < PLUGIN_NAME_SIZE ? length : 0;
}

static bool find_kind(rill_runtime *rt, const char *name, struct kind *kind)
{
    char plain[PLUGIN_NAME_SIZE];
    snprintf(plain, sizeof plain, "%.*s", (int)kind_length(name), name);
    kind->gpus_only = !strcmp(plain, "gpu");
    kind->plugin = plugin_find(rt, kind->gpus_only ? "opencl" : plain);
    return kind->plugin && !kind->plugin->backend.count(&kind->total);
}

/* Count the kind's devices, stopping at number `wanted`. `index` is then the plugin's number. */
static size_t count_until(const struct kind *kind, size_t wanted, size_t *index)
{
    const rill_backend *backend = &kind->plugin->backend;
    size_t count = 0;
    for (*index = 0; *index < kind->total; ++*index)
        if ((!kind->gpus_only || (backend->is_gpu && backend->is_gpu(*index))) && count++ == wanted)
            break;
    return count;
}

static rill_status fail_missing(const struct kind *kind, size_t count)
{
    if (count == 0 && kind->gpus_only)
        return rill_fail(RILL_ERR_DEVICE, "none of the OpenCL devices is a GPU; install your "
                                          "GPU's OpenCL driver, or use opencl:0");
    return rill_fail(RILL_ERR_INVALID, "no such device; there %s %zu of that kind, numbered from 0",
                     count == 1 ? "is" : "are", count);
}

static rill_device *find_device(rill_runtime *rt, const char *name, size_t wanted)
{
    struct kind kind = {0};
    size_t index;
    if (!find_kind(rt, name, &kind))
        return NULL;
    size_t count = count_until(&kind, wanted, &index);
    if (count <= wanted) {
        fail_missing(&kind, count);
        return NULL;
    }
    char own_name[DEVICE_NAME_SIZE];
    snprintf(own_name, sizeof own_name, "%s:%zu", kind.plugin->name, index);
    for (size_t slot = 1; slot <= MAX_DEVICES; slot++) {
        rill_device *device = atomic_load(&rt->devices[slot]);
        if (!device)
            return open_device(rt, &kind.plugin->backend, index, own_name, slot);
        if (!strcmp(device->name, own_name))
            return device;
    }
    rill_fail(RILL_ERR_LIMIT, "%d devices are open, which is the limit", MAX_DEVICES);
    return NULL;
}

/* A GPU that cannot be opened is only one choice fewer. */
static rill_device *find_automatic(rill_runtime *rt)
{
    if (rt->automatic)
        return rt->automatic;
    if ((!rt->chooser && !(rt->chooser = chooser_new())) ||
        !(rt->automatic = alloc_aligned(sizeof *rt->automatic, "auto")))
        return NULL;
    *rt->automatic =
        (rill_device){{.slot = AUTO_SLOT},
                      rt,
                      "auto",
                      .info = {"whichever open device is predicted to finish first",
                               .after_kinds = rt->cpu->info.after_kinds,
                               .channels_last_kinds = rt->cpu->info.channels_last_kinds}};
    struct kind gpus = {0};
    size_t index, count = find_kind(rt, "gpu", &gpus) ? count_until(&gpus, SIZE_MAX, &index) : 0;
    for (size_t i = 0; i < count; i++)
        find_device(rt, "gpu", i);
    return rt->automatic;
}

static void lower_case(char *name)
{
    for (; *name; name++)
        *name = (char)(*name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name);
}

bool device_backend_exists(rill_runtime *rt, const char *backend)
{
    char name[2 * PLUGIN_NAME_SIZE];
    snprintf(name, sizeof name, "%s", backend);
    lower_case(name);
    if (!strcmp(name, "opencl"))
        return true;
    pthread_mutex_lock(&rt->device_lock);
    bool exists = !name[kind_length(name)] && plugin_find(rt, name);
    pthread_mutex_unlock(&rt->device_lock);
    return exists;
}

/* "GPU:1", "/GPU:1" and TensorFlow's "/job:localhost/replica:0/task:0/device:GPU:1" are "gpu:1". */
static void normalise(const char *given, char name[2 * DEVICE_NAME_SIZE])
{
    const char *marker = strstr(given, "/device:");
    snprintf(name, 2 * DEVICE_NAME_SIZE, "%s",
             marker ? marker + strlen("/device:") : given + (*given == '/'));
    lower_case(name);
}

rill_device *rill_device_find(rill_runtime *rt, const char *name)
{
    if (runtime_check(name ? rt : NULL, __func__))
        return NULL;
    char plain[2 * DEVICE_NAME_SIZE];
    normalise(name, plain);
    if (!strcmp(plain, "cpu") || !strcmp(plain, "cpu:0"))
        return rt->cpu;
    const char *rest = plain + kind_length(plain);
    size_t digits = *rest == ':' ? strspn(rest + 1, "0123456789") : 0;
    rill_device *device = NULL;
    if (rest == plain || (*rest && (digits == 0 || rest[1 + digits])) ||
        !strncmp(plain, "cpu:", 4)) {
        rill_fail(RILL_ERR_INVALID, "unknown device; use cpu, opencl:N, gpu:N or auto");
    } else {
        pthread_mutex_lock(&rt->device_lock);
        device = !strcmp(plain, "auto")
                     ? find_automatic(rt)
                     : find_device(rt, plain, digits ? strtoull(rest + 1, NULL, 10) : 0);
        pthread_mutex_unlock(&rt->device_lock);
    }
    if (!device)
        rill_fail(last_error()->status, "device \"%.64s\": %s", name, rill_last_error());
    return device;
}

rill_status rill_device_count(rill_runtime *rt, const char *kind, size_t *count)
{
    rill_status status = runtime_check(rt, __func__);
    if (status)
        return status;
    if (!kind || !count)
        return rill_fail(RILL_ERR_INVALID, "%s: `kind` or `count` is NULL", __func__);
    *count = !strcmp(kind, "cpu");
    if (*count)
        return RILL_OK;
    if (!*kind || kind[kind_length(kind)])
        return rill_fail(RILL_ERR_INVALID, "\"%.64s\" is not a kind of device", kind);
    struct kind found = {0};
    size_t index;
    pthread_mutex_lock(&rt->device_lock);
    if (!find_kind(rt, kind, &found))
        status = last_error()->status;
    else if ((*count = count_until(&found, SIZE_MAX, &index)) == 0)
        status = fail_missing(&found, 0);
    pthread_mutex_unlock(&rt->device_lock);
    return status;
}
