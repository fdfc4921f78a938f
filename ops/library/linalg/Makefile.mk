libcore_la_SOURCES += %D%/solvers.c
