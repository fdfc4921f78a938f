noinst_LTLIBRARIES += libprofiler.la
libprofiler_la_SOURCES = \
	%D%/analysis.c %D%/analysis.h %D%/arrays.c %D%/arrays.h %D%/compare.c %D%/dot.c \
	%D%/escape.c %D%/escape.h %D%/events.c %D%/events.h %D%/findings.c %D%/findings.h \
	%D%/graph.c %D%/graph.h %D%/html.c %D%/layers.c %D%/layers.h %D%/layout.c %D%/layout.h \
	%D%/link.c %D%/load.c %D%/load.h %D%/messages.c %D%/path.c %D%/ranks.c %D%/ranks.h \
	%D%/report.c %D%/report.h %D%/simulate.c %D%/summary.c %D%/summary.h %D%/text.c %D%/trace.c \
	%D%/trace.h %D%/units.c %D%/units.h %D%/views.h %D%/waiting.c %D%/waiting.h
libprofiler_la_CFLAGS = $(AM_CFLAGS) $(ZLIB_CFLAGS) $(JANSSON_CFLAGS)
libprofiler_la_LIBADD = $(ZLIB_LIBS) $(JANSSON_LIBS) -lm

PAGE = %D%/page/page.html %D%/page/page.css %D%/page/page.js %D%/page/charts.js %D%/page/timeline.js
EXTRA_DIST += $(PAGE)
BUILT_SOURCES += %D%/page.inc
CLEANFILES += %D%/page.inc
%D%/page.inc: $(PAGE)
	$(AM_V_GEN)$(MKDIR_P) %D% && for file in $(PAGE); do $(C_STRING); done >$@
