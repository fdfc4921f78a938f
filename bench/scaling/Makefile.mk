# `make bench-scaling`; see docs/performance.md. The simulator needs GCC, and a second build of Rill.
SIMULATOR = %D%/caches.c %D%/simulate.c %D%/threads.c
SIMULATED_CALLS = clock_gettime hwloc_set_area_membind hwloc_set_cpubind mmap munmap \
	pthread_cond_broadcast pthread_cond_signal pthread_cond_timedwait pthread_cond_wait \
	pthread_create pthread_join pthread_mutex_lock pthread_mutex_unlock sched_getcpu sched_yield
EXTRA_DIST += $(SIMULATOR) %D%/simulator.h bench/scaling.py
CLEANFILES += %D%/simulate
CLEAN_FOLDERS += %D%/hooked

.PHONY: bench-scaling %D%/simulate

%D%/hooked/Makefile:
	$(MKDIR_P) $(@D)
	cd $(@D) && $(abs_srcdir)/configure --quiet --without-opencl --without-mpi CC="$(CC)" \
		CFLAGS="-O2 -g -fsanitize=thread --param=tsan-instrument-func-entry-exit=0"

%D%/simulate: $(SIMULATOR) %D%/hooked/Makefile
	$(MAKE) $(AM_MAKEFLAGS) -C %D%/hooked formats/tensor.pb-c.h
	$(MAKE) $(AM_MAKEFLAGS) -C %D%/hooked libcore.la
	$(AM_V_CCLD)$(CC) -O2 -g $(AM_CPPFLAGS) $(HWLOC_CFLAGS) $(filter %.c,$^) %D%/hooked/.libs/libcore.a \
		$(SIMULATED_CALLS:%=-Wl,--wrap=%) $(CORE_LDFLAGS) \
		$(filter-out %.la,$(libcore_la_LIBADD)) -pthread -o $@

bench-scaling: all $(addprefix bench/tasks-,rill libgomp taskflow)
	$(MAKE) $(AM_MAKEFLAGS) %D%/simulate bench/parallelism/run
if MPI
	$(MAKE) $(AM_MAKEFLAGS) bench/cluster/messages
endif
	$(PYTHON) -B $(srcdir)/bench/scaling.py $(BENCH_FLAGS)
