libcore_la_SOURCES += \
	%D%/allocator.c %D%/allocator.h %D%/call.c %D%/call.h %D%/check.c %D%/check.h %D%/chooser.c \
	%D%/chooser.h %D%/copies.c %D%/copies.h %D%/cost.h %D%/data.c %D%/data.h %D%/defer.c \
	%D%/deque.h %D%/device.c %D%/device.h %D%/event.c %D%/event.h %D%/finish.c %D%/finish.h %D%/graph.c \
	%D%/group.c %D%/group.h %D%/hold.c %D%/hold.h %D%/lane.c %D%/lane.h %D%/line.h %D%/mailbox.c \
	%D%/mailbox.h %D%/memory.c %D%/memory.h %D%/modes.c %D%/modes.h %D%/needs.c %D%/needs.h \
	%D%/parallel.c %D%/parallel.h %D%/partition.c %D%/partition.h %D%/placing.c %D%/placing.h \
	%D%/plugin.c %D%/plugin.h %D%/pool.c %D%/pool.h %D%/quota.c %D%/quota.h %D%/ready.c \
	%D%/ready.h %D%/residence.c %D%/residence.h %D%/room.c %D%/room.h %D%/run.c %D%/run.h \
	%D%/runtime.c %D%/runtime.h %D%/serve.c %D%/settings.c %D%/settings.h %D%/sleep.c \
	%D%/sleep.h %D%/submit.c %D%/submit.h %D%/topology.c %D%/topology.h \
	%D%/trace/calls.c %D%/trace/calls.h %D%/trace/file.c %D%/trace/file.h %D%/trace/history.c \
	%D%/trace/json.c %D%/trace/json.h %D%/trace/spans.c %D%/trace/spans.h %D%/trace/state.h \
	%D%/tuning.h %D%/wait.c %D%/wait.h %D%/worker.c %D%/worker.h
