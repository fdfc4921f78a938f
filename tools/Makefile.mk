bin_PROGRAMS += %D%/rill
%C%_rill_SOURCES = \
	%D%/check.c %D%/check.h %D%/check_cases.c %D%/check_maps.c %D%/check_values.c %D%/rill.c \
	%D%/files.c %D%/files.h %D%/tune.c %D%/tune.h
dist_man_MANS = %D%/rill.1
%C%_rill_LDADD = libprofiler.la librill.la -lm
