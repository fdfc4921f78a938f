#include "scheduler/devices/plugin.h"

#include "base/alloc.h"
#include "base/replace.h"
#include "base/sized.h"
#include "scheduler/devices/copies.h"
#include "scheduler/devices/spans.h"
#include "scheduler/devices/sync.h"
#include "scheduler/submission/parallel.h"
#include "scheduler/submission/tile_graph.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

ASSERT_NO_TAIL_PADDING(rill_backend, copy_box);

/* A cache may hold code, so the umask does not decide who can change it. */
static rill_status write_privately(FILE *out, void *context)
{
    const struct iovec *bytes = context;
    fchmod(fileno(out), S_IRUSR | S_IWUSR);
    fwrite(bytes->iov_base, 1, bytes->iov_len, out);
    return RILL_OK;
}

static rill_status store(const char *path, const void *bytes, size_t size)
{
    rill_status status = replace_file(path, write_privately, &(struct iovec){(void *)bytes, size});
    return status ? rill_fail(status, "%s: %s", path, rill_last_error()) : RILL_OK;
}

static rill_status split(rill_device *device, size_t count, rill_part_fn *part, void *context)
{
    return parallel_split(device->rt, count, part, context);
}

static rill_status run_tiles(rill_device *device, size_t n_tiles, const rill_tile_task tasks[],
                             size_t count, rill_part_fn *part, void *context)
{
    return tile_graph_run(device->rt, n_tiles, tasks, count, part, context);
}

static size_t cache_bytes(rill_device *device, unsigned level)
{
    return topology_cache_bytes(&device->rt->topology, level);
}

static size_t domain(rill_device *device)
{
    return (size_t)device->rt->topology.places[worker_place_here(device->rt)].domain;
}

static const rill_host host = {
    .size = sizeof host,
    .fail = rill_fail,
    .split = split,
    .borrow = device_borrow,
    .give_back = device_give_back,
    .now = clock_now,
    .trace = trace_here,
    .defer_check = device_defer_check,
    .fail_check = device_fail_check,
    .traced_task = trace_served_task,
    .store = store,
    .cache_bytes = cache_bytes,
    .domain = domain,
    .run_tiles = run_tiles,
};

rill_status plugin_connect(rill_backend_entry_fn *entry, const char *name, rill_backend *backend)
{
    const rill_backend *theirs = entry(RILL_BACKEND_VERSION, &host);
    if (!theirs)
        return rill_fail(RILL_ERR_UNSUPPORTED, "the %s backend refuses interface version %d", name,
                         RILL_BACKEND_VERSION);
    return sized_copy(backend, sizeof *backend, theirs, "rill_backend");
}

static bool exists_in(const char *folder, size_t length, const char *name, char path[PATH_MAX])
{
    int written = snprintf(path, PATH_MAX, "%.*s/rill-backend-%s.so", (int)length, folder, name);
    return length > 0 && written < PATH_MAX && access(path, F_OK) == 0;
}

/* On the plugin path, or else beside librill itself, so that an installation can be moved. */
static bool locate(const rill_runtime *rt, const char *name, char path[PATH_MAX])
{
    for (const char *folder = rt->settings.plugin_path; folder && *folder;) {
        size_t length = strcspn(folder, ":");
        if (exists_in(folder, length, name, path))
            return true;
        folder += length + (folder[length] == ':');
    }
    Dl_info library;
    const char *slash = dladdr(&host, &library) ? strrchr(library.dli_fname, '/') : NULL;
    return slash && exists_in(library.dli_fname, (size_t)(slash - library.dli_fname), name, path);
}

static const char *missing_function(const rill_backend *b)
{
    const struct {
        const char *name;
        bool is_missing;
    } functions[] = {
        {"count", !b->count},
        {"open", !b->open},
        {"close", !b->close},
        {"allocate", !b->allocate},
        {"release", !b->release},
        {"upload", !b->upload},
        {"download", !b->download},
        {"finish", !b->finish},
        {"accepts", b->run && !b->accepts},
        {"run", b->accepts && !b->run},
        {"unmap", b->map && !b->unmap},
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (functions[i].is_missing)
            return functions[i].name;
    return NULL;
}

/* A plugin stays loaded: drivers start threads that outlive dlclose(). */
static rill_status load(const rill_runtime *rt, const char *name, rill_backend *backend)
{
    char path[PATH_MAX];
    if (!locate(rt, name, path))
        return !strcmp(name, "opencl")
                   ? rill_fail(RILL_ERR_UNSUPPORTED,
                               "this Rill was built without OpenCL; install the OpenCL headers and "
                               "CLBlast (ocl-icd-opencl-dev, libclblast-dev) and build it again")
                   : rill_fail(RILL_ERR_INVALID,
                               "unknown kind of device; use cpu, opencl:N or gpu:N, or put "
                               "rill-backend-%s.so on RILL_PLUGIN_PATH",
                               name);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *symbol = library ? dlsym(library, "rill_backend_entry") : NULL;
    if (!symbol)
        return rill_fail(RILL_ERR_DEVICE, "cannot load the plugin: %s", dlerror());
    rill_backend_entry_fn *entry;
    memcpy(&entry, &symbol, sizeof entry);
    rill_status status = plugin_connect(entry, name, backend);
    const char *missing = status ? NULL : missing_function(backend);
    if (missing)
        status = rill_fail(RILL_ERR_DEVICE, "%s has no `%s` function", path, missing);
    return status;
}

const struct plugin *plugin_find(rill_runtime *rt, const char *name)
{
    struct plugin *plugin = rt->plugins;
    while (plugin && strcmp(plugin->name, name) != 0)
        plugin = plugin->next;
    if (plugin)
        return plugin;
    plugin = alloc_zeroed(1, sizeof *plugin, "a plugin");
    if (!plugin || load(rt, name, &plugin->backend)) {
        free(plugin);
        return NULL;
    }
    snprintf(plugin->name, sizeof plugin->name, "%s", name);
    plugin->next = rt->plugins;
    return rt->plugins = plugin;
}

void plugins_free(rill_runtime *rt)
{
    for (struct plugin *plugin; (plugin = rt->plugins); free(plugin))
        rt->plugins = plugin->next;
}
