bin_PROGRAMS += %D%/rill
%C%_rill_SOURCES = %D%/rill.c %D%/tune.c %D%/tune.h
%C%_rill_LDADD = librill.la
