# The device benchmark. BENCH_FLAGS="opencl:1 --rounds 3" picks a device and the rounds.
EXTRA_DIST += %D%/plain.cl

.PHONY: bench-devices

if OPENCL
DEVICE_BENCH = %D%/run %D%/rill-backend-sleep.la

EXTRA_PROGRAMS += %D%/run
%C%_run_SOURCES = bench/clock.h %D%/bench.h %D%/cublas.c %D%/main.c %D%/ours.c \
	%D%/plain.c %D%/work.c
%C%_run_CFLAGS = $(AM_CFLAGS) $(OPENCL_CFLAGS)
%C%_run_LDADD = librill.la $(OPENCL_LIBS) -lm
%C%_run_LDFLAGS = -no-install

EXTRA_LTLIBRARIES += %D%/rill-backend-sleep.la
%C%_rill_backend_sleep_la_SOURCES = %D%/sleep.c
%C%_rill_backend_sleep_la_LDFLAGS = -module -avoid-version -shared -rpath $(libdir)

BUILT_SOURCES += %D%/plain.inc
CLEANFILES += %D%/plain.inc
%D%/plain.inc: %D%/plain.cl
	$(AM_V_GEN)$(MKDIR_P) %D% && file=%D%/plain.cl && { $(C_STRING); } >$@

bench-devices: all
	$(MAKE) $(AM_MAKEFLAGS) $(DEVICE_BENCH)
	%D%/run $(BENCH_FLAGS)
else
bench-devices:
	@echo "This benchmark needs OpenCL and CLBlast; install them and configure again." >&2; false
endif
