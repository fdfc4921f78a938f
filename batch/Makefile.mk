libcore_la_SOURCES += \
	%D%/budget.c %D%/budget.h %D%/digest.c %D%/digest.h %D%/files.c %D%/files.h \
	%D%/fingerprint.c %D%/fingerprint.h %D%/folder.c %D%/folder.h %D%/history.c %D%/history.h \
	%D%/journal.c %D%/journal.h %D%/merge.c %D%/migrate.c %D%/output.c %D%/output.h \
	%D%/reader.c %D%/run.c %D%/run.h %D%/runners.c %D%/shared.c %D%/state.c %D%/state.h \
	%D%/steps.c %D%/writer.c
