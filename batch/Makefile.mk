libcore_la_SOURCES += \
	%D%/files.c %D%/files.h %D%/journal.c %D%/journal.h %D%/output.c %D%/output.h %D%/run.c \
	%D%/run.h %D%/runners.c %D%/steps.c
