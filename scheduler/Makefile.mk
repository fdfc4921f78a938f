libcore_la_SOURCES += \
	%D%/runtime.c %D%/runtime.h %D%/settings.c %D%/settings.h %D%/tuning.h \
	%D%/tasks/ancestry.c %D%/tasks/ancestry.h \
	%D%/tasks/call.c %D%/tasks/call.h %D%/tasks/cost.h %D%/tasks/defer.c %D%/tasks/event.c \
	%D%/tasks/event.h %D%/tasks/finish.c %D%/tasks/finish.h %D%/tasks/graph.c %D%/tasks/group.c \
	%D%/tasks/group.h %D%/tasks/parallel.c %D%/tasks/parallel.h %D%/tasks/postpone.c \
	%D%/tasks/postpone.h %D%/tasks/room.c \
	%D%/tasks/room.h %D%/tasks/run.c %D%/tasks/run.h %D%/tasks/submit.c %D%/tasks/submit.h \
	%D%/data/allocator.c %D%/data/allocator.h %D%/data/check.c %D%/data/check.h %D%/data/data.c \
	%D%/data/data.h %D%/data/hold.c %D%/data/hold.h %D%/data/line.h %D%/data/memory.c \
	%D%/data/memory.h %D%/data/modes.c %D%/data/modes.h %D%/data/partition.c \
	%D%/data/partition.h %D%/data/pool.c %D%/data/pool.h %D%/data/read_write.c \
	%D%/data/taint.c %D%/data/taint.h %D%/data/account.h \
	%D%/workers/deadlock.c %D%/workers/deadlock.h %D%/workers/deque.h %D%/workers/lane.c \
	%D%/workers/lane.h %D%/workers/mailbox.c %D%/workers/mailbox.h %D%/workers/needs.c \
	%D%/workers/needs.h %D%/workers/quota.c %D%/workers/quota.h %D%/workers/ready.c \
	%D%/workers/ready.h %D%/workers/signals.h %D%/workers/sleep.c %D%/workers/sleep.h \
	%D%/workers/topology.c %D%/workers/topology.h %D%/workers/wait.c %D%/workers/wait.h \
	%D%/workers/worker.c %D%/workers/worker.h %D%/workers/stack.c %D%/workers/stack.h \
	%D%/workers/lend.c %D%/workers/lend.h %D%/workers/obstacle.c %D%/workers/obstacle.h \
	%D%/devices/chooser.c %D%/devices/chooser.h %D%/devices/copies.c %D%/devices/copies.h \
	%D%/devices/device.c %D%/devices/device.h %D%/devices/placing.c %D%/devices/placing.h \
	%D%/devices/plugin.c %D%/devices/plugin.h %D%/devices/residence.c %D%/devices/residence.h \
	%D%/devices/serve.c \
	%D%/trace/calls.c %D%/trace/calls.h %D%/trace/file.c %D%/trace/file.h %D%/trace/history.c \
	%D%/trace/json.c %D%/trace/json.h %D%/trace/spans.c %D%/trace/spans.h %D%/trace/state.h \
	%D%/trace/target.c %D%/trace/target.h
