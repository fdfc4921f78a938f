noinst_LTLIBRARIES += libprofiler.la
libprofiler_la_SOURCES = \
	%D%/analysis.c %D%/analysis.h %D%/arrays.c %D%/arrays.h %D%/bounds.c %D%/bounds.h \
	%D%/compare.c %D%/dot.c %D%/escape.c %D%/escape.h %D%/events.c %D%/events.h %D%/graph.c \
	%D%/graph.h %D%/html.c %D%/layers.c %D%/layers.h %D%/layout.c %D%/layout.h %D%/link.c \
	%D%/load.c %D%/load.h %D%/messages.c %D%/path.c %D%/predict.c %D%/predict.h %D%/ranks.c \
	%D%/ranks.h %D%/report.c %D%/report.h %D%/simulate.c %D%/stretches.c %D%/stretches.h \
	%D%/summary.c %D%/summary.h %D%/text.c %D%/trace.c %D%/trace.h %D%/units.c %D%/units.h \
	%D%/views.h %D%/waiting.c %D%/waiting.h %D%/findings/chains.c %D%/findings/copies.c \
	%D%/findings/copies.h %D%/findings/devices.c %D%/findings/findings.c %D%/findings/findings.h \
	%D%/findings/grain.c %D%/findings/inquiry.c %D%/findings/inquiry.h %D%/findings/locality.c \
	%D%/findings/rules.h %D%/findings/serial.c %D%/findings/stalls.c %D%/findings/transfers.c
libprofiler_la_CFLAGS = $(AM_CFLAGS) $(ZLIB_CFLAGS) $(JANSSON_CFLAGS)
libprofiler_la_LIBADD = $(ZLIB_LIBS) $(JANSSON_LIBS) -lm

PAGE = %D%/page/page.html %D%/page/page.css %D%/page/page.js %D%/page/charts.js %D%/page/timeline.js \
	%D%/page/unpack.js
EXTRA_DIST += $(PAGE)
BUILT_SOURCES += %D%/page.inc
CLEANFILES += %D%/page.inc
%D%/page.inc: $(PAGE)
	$(AM_V_GEN)$(MKDIR_P) %D% && for file in $(PAGE); do $(C_STRING); done >$@
