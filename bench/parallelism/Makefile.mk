# Work over critical path, from traces. BENCH_FLAGS="sort --zoo FOLDER" picks cases and the models.
EXTRA_DIST += bench/parallelism.py

.PHONY: bench-parallelism

EXTRA_PROGRAMS += %D%/run
%C%_run_SOURCES = bench/clock.h %D%/cases.c %D%/cases.h %D%/main.c
%C%_run_LDADD = librill.la
%C%_run_LDFLAGS = -no-install

bench-parallelism: all
	$(MAKE) $(AM_MAKEFLAGS) %D%/run
	$(PYTHON) -B $(srcdir)/bench/parallelism.py $(BENCH_FLAGS)
