# Users' programs, built with the sanitizers, against the ordinary library.
EXTRA_DIST += %D%/check %D%/correct.c %D%/main.c %D%/overruns.c %D%/races.c %D%/user.h

.PHONY: check-sanitizers

check-sanitizers: all
	$(srcdir)/%D%/check -I$(abs_srcdir)/include -L$(abs_builddir)/.libs -Wl,-rpath,$(abs_builddir)/.libs -lrill
