# In the order of the layers: each folder uses only those before it.
libcore_la_SOURCES += %D%/tuning.h
libcore_la_SOURCES += \
	%D%/trace/cpu_time.c %D%/trace/cpu_time.h %D%/trace/events.c %D%/trace/events.h \
	%D%/trace/history.c %D%/trace/history.h %D%/trace/json.c %D%/trace/json.h \
	%D%/trace/recorder.c %D%/trace/recorder.h %D%/trace/spans.c %D%/trace/spans.h \
	%D%/trace/target.c %D%/trace/target.h
libcore_la_SOURCES += \
	%D%/topology/machine.c %D%/topology/machine.h %D%/topology/quota.c %D%/topology/quota.h \
	%D%/topology/set.c %D%/topology/set.h %D%/topology/topology.c %D%/topology/topology.h
libcore_la_SOURCES += \
	%D%/memory/account.h %D%/memory/bandwidth.c %D%/memory/bandwidth.h %D%/memory/memory.c \
	%D%/memory/memory.h %D%/memory/pool.c %D%/memory/pool.h
libcore_la_SOURCES += \
	%D%/workers/cost.h %D%/workers/deque.c %D%/workers/deque.h %D%/workers/fibers.c \
	%D%/workers/fibers.h %D%/workers/runtime.c %D%/workers/runtime.h %D%/workers/signals.h \
	%D%/workers/sleep.c %D%/workers/sleep.h %D%/workers/stack.c %D%/workers/stack.h \
	%D%/workers/worker.c %D%/workers/worker.h
libcore_la_SOURCES += \
	%D%/data/allocator.c %D%/data/allocator.h %D%/data/clocks.h %D%/data/data.c %D%/data/data.h \
	%D%/data/lifetime.c %D%/data/lifetime.h %D%/data/line.h %D%/data/mention.c \
	%D%/data/mention.h %D%/data/partition.h %D%/data/taint.h %D%/data/tile.c %D%/data/tile.h
libcore_la_SOURCES += \
	%D%/tasks/ancestry.c %D%/tasks/ancestry.h %D%/tasks/call.c %D%/tasks/call.h \
	%D%/tasks/check.c %D%/tasks/check.h %D%/tasks/group.c %D%/tasks/group.h %D%/tasks/halos.c \
	%D%/tasks/halos.h %D%/tasks/modes.c %D%/tasks/modes.h %D%/tasks/order.c %D%/tasks/order.h \
	%D%/tasks/races.c %D%/tasks/races.h %D%/tasks/record.c %D%/tasks/record.h \
	%D%/tasks/reductions.c %D%/tasks/settle.c %D%/tasks/settle.h %D%/tasks/store.c \
	%D%/tasks/store.h
libcore_la_SOURCES += \
	%D%/queues/affinity.c %D%/queues/affinity.h %D%/queues/goal.h %D%/queues/lane.c \
	%D%/queues/lane.h %D%/queues/mailbox.c %D%/queues/mailbox.h %D%/queues/needs.c \
	%D%/queues/needs.h %D%/queues/ready.c %D%/queues/ready.h %D%/queues/steal.c \
	%D%/queues/steal.h
libcore_la_SOURCES += \
	%D%/execution/deadlock.c %D%/execution/deadlock.h %D%/execution/finish.c \
	%D%/execution/finish.h %D%/execution/lend.c %D%/execution/lend.h %D%/execution/obstacle.c \
	%D%/execution/obstacle.h %D%/execution/poll.c %D%/execution/poll.h %D%/execution/run.c \
	%D%/execution/run.h %D%/execution/spare.c %D%/execution/spare.h %D%/execution/wait.c \
	%D%/execution/wait.h
libcore_la_SOURCES += \
	%D%/submission/copy.c %D%/submission/copy.h %D%/submission/deal.c %D%/submission/deal.h \
	%D%/submission/hold.c %D%/submission/hold.h %D%/submission/parallel.c \
	%D%/submission/parallel.h %D%/submission/partition.c %D%/submission/partition.h \
	%D%/submission/postpone.c %D%/submission/postpone.h %D%/submission/replay.c \
	%D%/submission/replay.h %D%/submission/room.c %D%/submission/room.h %D%/submission/submit.c \
	%D%/submission/submit.h %D%/submission/tiles.c \
	%D%/submission/first_failure.h %D%/submission/tile_graph.c %D%/submission/tile_graph.h
libcore_la_SOURCES += \
	%D%/devices/chooser.c %D%/devices/chooser.h %D%/devices/copies.c %D%/devices/copies.h \
	%D%/devices/device.c %D%/devices/device.h %D%/devices/dispatch.c %D%/devices/dispatch.h \
	%D%/devices/edges.c %D%/devices/edges.h %D%/devices/plugin.c %D%/devices/plugin.h \
	%D%/devices/registry.c %D%/devices/registry.h %D%/devices/request.c %D%/devices/request.h \
	%D%/devices/residence.c %D%/devices/residence.h %D%/devices/serve.c %D%/devices/serve.h \
	%D%/devices/spans.c %D%/devices/spans.h %D%/devices/staging.c %D%/devices/staging.h \
	%D%/devices/sync.c %D%/devices/sync.h %D%/devices/variants.c %D%/devices/variants.h
libcore_la_SOURCES += \
	%D%/api/defer.c %D%/api/graph.c %D%/api/group.c %D%/api/runtime.c %D%/api/runtime.h \
	%D%/api/sanitize.c %D%/api/sanitize.h %D%/api/settings.c %D%/api/settings.h %D%/api/submit.c \
	%D%/api/submit.h %D%/api/trace.c %D%/api/trace.h
