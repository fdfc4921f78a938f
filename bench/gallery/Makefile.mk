# Slow programs beside their mended twins, to try the profiler's findings on.
EXTRA_DIST += bench/gallery.py

.PHONY: bench-gallery

EXTRA_PROGRAMS += %D%/run
%C%_run_SOURCES = \
	%D%/batches.c %D%/devices.c %D%/gallery.h %D%/loops.c %D%/main.c %D%/tasks.c %D%/tensors.c
%C%_run_LDADD = librill.la
%C%_run_LDFLAGS = -no-install

bench-gallery: all
	$(MAKE) $(AM_MAKEFLAGS) %D%/run
	$(PYTHON) -B $(srcdir)/bench/gallery.py $(BENCH_FLAGS)
