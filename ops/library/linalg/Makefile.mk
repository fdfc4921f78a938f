libcore_la_SOURCES += \
	%D%/determinants.c %D%/diagonals.c %D%/eigenproblems.c %D%/factors.c %D%/factors.h \
	%D%/least_squares.c %D%/matrices.c %D%/matrices.h %D%/norms.c %D%/products.c \
	%D%/routines.c %D%/routines.h %D%/singular_values.c %D%/solvers.c %D%/systems.c %D%/systems.h \
	%D%/triangular_factors.c
