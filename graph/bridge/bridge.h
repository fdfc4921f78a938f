/* The one way from tensors and graphs to the scheduler's insides. Above it, runtimes, devices and
 * data are opaque. */
#ifndef GRAPH_BRIDGE_BRIDGE_H
#define GRAPH_BRIDGE_BRIDGE_H

#include "base/status.h"

#include <rill/backend.h>
#include <rill/storage.h>

/* ---- Runtimes and devices (runtime.c) ---- */

/* With the built-in backend, and `above` zeroed bytes for bridge_above(), which are given to
 * `end_above` as it is freed. */
rill_runtime *bridge_runtime_new(const rill_options *options, size_t above,
                                 void (*end_above)(void *));
void *bridge_above(rill_runtime *rt);

/* A reference is given back for the same handle as it was taken for. */
rill_runtime *bridge_retain(rill_runtime *rt, void *handle);
void bridge_release(rill_runtime *rt, void *handle);

bool bridge_is_open(const rill_runtime *rt);
void bridge_explain(const rill_runtime *rt, const char *function);

/* Fails, naming `function`, if `rt` is NULL or cannot be used. */
static inline rill_status bridge_check(const rill_runtime *rt, const char *function)
{
    if (rt && bridge_is_open(rt))
        return RILL_OK;
    bridge_explain(rt, function);
    return RILL_ERR_INVALID;
}

/* It came through a fork, so nothing of it may be touched. */
bool bridge_is_inherited(const rill_runtime *rt);

bool bridge_is_recording(const rill_runtime *rt);
bool bridge_is_sanitized(const rill_runtime *rt);

/* Around a copy between the program's memory and a tensor: from `input`, or out if that is NULL. A
 * trace shows it if the tensor is on a device. */
int64_t bridge_copy_begin(const rill_device *device);
void bridge_copy_end(rill_device *device, int64_t start, const char *name, const void *input,
                     size_t bytes);

bool bridge_logs_memory(const rill_runtime *rt);

/* The device whose memory is the host's, and which takes what others decline. */
rill_device *bridge_host(const rill_runtime *rt);

/* Whether tiny work for this device is done by the host, if its data are there. */
bool bridge_leaves_tiny_work_to_host(const rill_device *device);

rill_device *bridge_default_device(const rill_runtime *rt);
rill_runtime *bridge_runtime_of_device(const rill_device *device);

/* Whether RILL_STRICT forbids an op on `device` to bring an operand from elsewhere. */
bool bridge_forbids_moves(const rill_device *device);

/* Whether the device's backend takes the kernel; for `auto`, whether they all do. */
bool bridge_accepts(const rill_device *device, const rill_kernel *kernel);

/* Whether it takes every kernel of this kind. */
bool bridge_surely_accepts(const rill_device *device, int kind);

/* False only if the device runs kernels, but not this one. */
bool bridge_may_compute(const rill_device *device, const rill_kernel *kernel);
bool bridge_works_in_place(const rill_device *device);

/* See `after_kinds` and `channels_last_kinds` in rill_device_info. */
bool bridge_takes_after(const rill_device *device, int kind);
bool bridge_stores_channels_last(const rill_device *device, int kind);

/* See `panel` there. */
int64_t bridge_panel(const rill_device *device);

/* Whether the device's backend asks for a packed copy; see rill_backend. */
bool bridge_prepare(const rill_device *device, const rill_kernel *kernel, uint64_t constants,
                    rill_packing *packing);

/* Whether the device could hold a kernel's buffers, of which these are the bytes. */
bool bridge_has_room(const rill_device *device, size_t largest, size_t total);

/* Whether one datum of this size could ever be made, on the device or else on the host. */
bool bridge_could_hold(const rill_device *device, size_t bytes);

/* Whether the memory budget has room for bytes that only save time. */
bool bridge_can_spare(const rill_runtime *rt, size_t bytes);

/* Give back the buffers that are kept for reuse. */
void bridge_drop_spares(rill_runtime *rt);

/* A deep copy, in `*memory`, which is to be freed. Fails for an unsound one. */
rill_status bridge_copy_variants(const rill_task_variant *list, void **memory,
                                 const rill_task_variant **copy);

/* On the device's thread: queue the one of the task's variants that is for it. */
rill_status bridge_queue_variant(const rill_device *device, rill_device_task task,
                                 void *const buffers[]);

/* The scope of a task, which `make` makes when it is first needed, and `drop` frees at its end. */
void *bridge_call_scope(rill_call *call, void *(*make)(rill_runtime *), void (*drop)(void *));

/* Call `function` in a task that comes after the last one with the same `datum`, and wait until it
 * has returned. Unlike a lock, that lets a waiting thread help, and cannot deadlock with the tasks
 * that `function` waits for. If this fails, `function` is never called. */
rill_status bridge_take_turn(rill_data *datum, const char *name, void (*function)(void *),
                             void *context);

/* ---- Tensors' data (data.c). Any task may read one. Once it is frozen, none may write it. ---- */

/* `drop` may be NULL. These two give NULL on failure. */
rill_data *bridge_datum_new(rill_runtime *rt, size_t bytes, const char *name, void (*drop)(void *),
                            void *context);
rill_data *bridge_datum_adopt(rill_runtime *rt, const void *start, size_t bytes,
                              void (*drop)(void *), void *context);

/* The first of those, with `room` bytes for the caller that last as long. */
rill_data *bridge_datum_with_room(rill_runtime *rt, size_t bytes, size_t room, void **in_room);

/* Make such a datum new again. False unless it is small, and nobody else can see it. */
bool bridge_datum_renew(rill_data *data);

rill_runtime *bridge_runtime_of_datum(const rill_data *data);

/* What the memory log says that it holds. Takes over `origin`, which fits ORIGIN_SIZE. */
void bridge_set_origin(rill_data *data, char *origin);

/* It lasts as long as a program does. */
void bridge_mark_lasting(rill_data *data);

/* After its last writer has been submitted. */
void bridge_freeze(rill_data *data);

/* Undo that, if the caller has the only handle and the bytes are Rill's own and not mapped. */
bool bridge_thaw(rill_data *data);

bool bridge_is_frozen(const rill_data *data);

/* Only adopted memory may not be. */
bool bridge_is_aligned(const rill_data *data, size_t alignment);

size_t bridge_bytes(const rill_data *data);
size_t bridge_handles(const rill_data *data);

/* Its failure as known so far, borrowed. */
struct failure *bridge_failure(const rill_data *data);

/* Whether its writer has begun, and has the memory that it needs. */
bool bridge_is_written(const rill_data *data);

/* NULL unless it was made with this `drop`. */
void *bridge_drop_context(const rill_data *data, void (*drop)(void *));

/* Whether an op on `device` would surely have to bring it there. */
bool bridge_must_travel(const rill_data *data, const rill_device *device);

/* Start to copy it to `device`, or to another datum of its size. */
rill_status bridge_send(rill_data *data, rill_device *device);
rill_status bridge_copy(rill_data *to, rill_data *from, const char *function);

/* Wait until it has been computed, and any copy of it to `device` made. Moves nothing. */
rill_status bridge_await(rill_data *data, rill_device *device, const char *function);

/* Wait for its writer, and call `use` on its bytes on the host. */
rill_status bridge_read(rill_data *data, void (*use)(const void *bytes, void *context),
                        void *context, const char *function);

/* Submit `function`, which fills `to` from `from` on the host. `arg` is copied. */
rill_status bridge_transform(rill_data *to, rill_data *from, const char *name,
                             rill_task_fn *function, const void *arg, size_t arg_size);

/* See scheduler/data/taint.h. */
uint64_t bridge_taint(const rill_data *data);
void bridge_set_taint(rill_data *data, uint64_t taint);
void bridge_lapse_taints(rill_runtime *rt, uint64_t least);

/* For a datum that has been computed for `device`: set the fields that concern the whole buffer. If
 * `text` is not NULL, it gets TensorFlow's description of that. */
enum { BRIDGE_ORIGIN_SIZE = 6144, BRIDGE_ALLOCATION_TEXT_SIZE = 320 };
void bridge_inspect(const rill_data *data, const rill_device *device, bool is_shared,
                    rill_storage *storage, char *text);

/* ---- Data with a replica of their bytes in each NUMA domain (replicas.c) ---- */

/* Whether `device` would read replicas of so many bytes faster than it does one copy. */
bool bridge_wants_replicas(const rill_device *device, size_t bytes);

/* For such bytes: a new datum, if the nodes have room for it, and the budget for `later` bytes too.
 * Otherwise NULL, which is no failure. */
rill_data *bridge_replicas_new(rill_runtime *rt, size_t bytes, size_t later);

/* The bytes from one replica to the next; 0 for any other datum. */
size_t bridge_replicas_apart(const rill_data *data);

/* ---- Kernels (launch.c and steps.c) ---- */

struct plan;
struct plan_task;
struct run;

/* Run a task on the caller, if it is tiny, and it and its data are on the host. */
bool bridge_take_shortcut(rill_device *device, const struct plan_task *task, const struct run *run);

/* Submit one of a plan's tasks, unless it can take that shortcut. */
rill_status bridge_launch(const struct plan *plan, const struct plan_task *task,
                          const struct run *run);

/* Wait as a submit would, so that the next ones need not. */
void bridge_make_room(rill_runtime *rt);

/* Run a small kernel on the host, on the caller's own memory. */
rill_status bridge_evaluate(rill_runtime *rt, const rill_kernel *kernel, void *const buffers[]);

#endif
