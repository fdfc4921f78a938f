libcore_la_SOURCES += \
	%D%/absence.c %D%/adopt.c %D%/assemble.c %D%/budget.c %D%/budget.h \
	%D%/digest.c %D%/digest.h \
	%D%/failures.c %D%/failures.h %D%/files.c %D%/files.h %D%/fingerprint.c %D%/fingerprint.h \
	%D%/folder.c %D%/folder.h %D%/history.c %D%/history.h %D%/journal.c %D%/journal.h \
	%D%/ledger.c %D%/ledger.h %D%/merge.c %D%/migrate.c %D%/output.c %D%/output.h \
	%D%/places.c %D%/places.h %D%/reader.c %D%/rerun.c %D%/rerun.h %D%/run.c %D%/run.h \
	%D%/runners.c %D%/shared.c %D%/state.c %D%/state.h %D%/steps.c %D%/targets.c %D%/writer.c
