bin_PROGRAMS += %D%/rill
%C%_rill_SOURCES = %D%/rill.c
%C%_rill_LDADD = librill.la
