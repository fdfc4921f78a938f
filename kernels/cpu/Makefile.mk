libcore_la_SOURCES += \
	%D%/assign.c %D%/attention.c %D%/attention.h %D%/attention_flash.c %D%/attention_weights.c \
	%D%/backend.c %D%/bins.c %D%/blas.c %D%/blas.h %D%/buckets.c %D%/buckets.h \
	%D%/cpu.h %D%/cursor.h %D%/entry.h \
	%D%/evaluate.c %D%/evaluate.h %D%/extended.c %D%/extended.h %D%/gather.c \
	%D%/histogram.c %D%/histogram.h %D%/map.c \
	%D%/nonfinite.c %D%/nonzero.c %D%/pairing.h %D%/phrases.c %D%/phrases.h \
	%D%/place.c %D%/plan.c %D%/plan.h %D%/reader.h \
	%D%/reals.h %D%/reduce.c %D%/resize.c %D%/rows.c \
	%D%/scalar.c %D%/scan.c %D%/scatter.c %D%/search.c %D%/simd.h %D%/sort.c %D%/sort.h \
	%D%/sort_indices.c %D%/sort_keys.c %D%/sort_values.c %D%/split.h %D%/tail.h %D%/top.c %D%/wide.h

libcore_la_SOURCES += \
	%D%/products/best.c %D%/products/best.h %D%/products/blocks.c %D%/products/chain.c \
	%D%/products/conv.c %D%/products/conv.h %D%/products/epilogue.c \
	%D%/products/epilogue.h %D%/products/gemm.c %D%/products/gemm.h %D%/products/images.c \
	%D%/products/images.h %D%/products/integer_conv.c %D%/products/integer_matmul.c \
	%D%/products/integers.c %D%/products/integers.h %D%/products/matmul.c %D%/products/microkernels.h \
	%D%/products/nest.c %D%/products/nest.h %D%/products/pack.c %D%/products/pack.h \
	%D%/products/redo.c %D%/products/redo.h %D%/products/tiling.c %D%/products/tiling.h \
	%D%/products/winograd.c

libcore_la_SOURCES += \
	%D%/fourier/bluestein.c %D%/fourier/bluestein.h %D%/fourier/cache.c %D%/fourier/cache.h \
	%D%/fourier/fourier.c %D%/fourier/lanes.c %D%/fourier/lanes.h %D%/fourier/loops.h \
	%D%/fourier/plans.c %D%/fourier/plans.h %D%/fourier/roots.c %D%/fourier/roots.h \
	%D%/fourier/rows.c %D%/fourier/rows.h %D%/fourier/steps.c %D%/fourier/steps.h \
	%D%/fourier/traffic.h %D%/fourier/transposing.c %D%/fourier/transposing.h

# For whatever links libcore: the calls within OpenBLAS that blas.c answers.
OPENBLAS_HOOKS = blas_memory_alloc blas_memory_free openblas_num_threads_env omp_get_max_threads \
	gotoblas_dynamic_quit
CORE_LDFLAGS = $(OPENBLAS_HOOKS:%=-Wl,--wrap=%)

# The vector loops, once for each instruction set that backend.c chooses from.
SIMD_FILES = %D%/simd/elementwise.c %D%/simd/exponentials.h %D%/simd/extremes.h %D%/simd/folds.c \
	%D%/simd/functions.c %D%/simd/logarithms.h %D%/simd/loops.h %D%/simd/maths.h %D%/simd/moves.c \
	%D%/simd/normal.h %D%/simd/powers.h %D%/simd/products.c %D%/simd/quicksort.h %D%/simd/real.h \
	%D%/simd/normalise.c %D%/simd/runs.h %D%/simd/sorts.c %D%/simd/streaming.h %D%/simd/transposes.h \
	%D%/simd/statistics.h %D%/simd/trigonometry.h %D%/simd/types.h %D%/simd/vectors.h \
	%D%/simd/blocks.h %D%/simd/filters.h %D%/simd/flash.h %D%/simd/integers.c %D%/simd/registers.h \
	%D%/simd/bins.c %D%/simd/strips.h %D%/simd/winograd.h \
	%D%/fourier/butterflies.h %D%/fourier/float32.c %D%/fourier/float64.c %D%/fourier/moves.h \
	%D%/fourier/points.h %D%/fourier/twiddles.h
# Instrumented builds cannot vectorise, which Clang would warn of.
SIMD_FLAGS = $(AM_CFLAGS) -fopenmp-simd -fwrapv -fno-math-errno -fno-trapping-math -Wno-pass-failed

noinst_LTLIBRARIES += %D%/libbaseline.la
libcore_la_LIBADD += %D%/libbaseline.la
%C%_libbaseline_la_SOURCES = $(SIMD_FILES)
%C%_libbaseline_la_CFLAGS = $(SIMD_FLAGS) -DSIMD_ISA=baseline

if X86_64
noinst_LTLIBRARIES += %D%/libavx2.la %D%/libavx512.la
libcore_la_LIBADD += %D%/libavx2.la %D%/libavx512.la
%C%_libavx2_la_SOURCES = $(SIMD_FILES)
%C%_libavx2_la_CFLAGS = $(SIMD_FLAGS) -DSIMD_ISA=avx2 -mavx2 -mfma -mf16c
%C%_libavx512_la_SOURCES = $(SIMD_FILES)
%C%_libavx512_la_CFLAGS = $(SIMD_FLAGS) -DSIMD_ISA=avx512 -mavx2 -mfma -mavx512f -mavx512bw \
	-mavx512dq -mavx512vl -mprefer-vector-width=512

noinst_LTLIBRARIES += %D%/libavx512vnni.la
libcore_la_LIBADD += %D%/libavx512vnni.la
%C%_libavx512vnni_la_SOURCES = %D%/simd/integers.c
%C%_libavx512vnni_la_CFLAGS = $(%C%_libavx512_la_CFLAGS) -DINTEGERS_ISA=avx512vnni -mavx512vnni
endif

if AARCH64
noinst_LTLIBRARIES += %D%/libneondot.la
libcore_la_LIBADD += %D%/libneondot.la
%C%_libneondot_la_SOURCES = %D%/simd/integers.c
%C%_libneondot_la_CFLAGS = $(%C%_libbaseline_la_CFLAGS) -DINTEGERS_ISA=neondot -march=armv8.2-a+dotprod
endif
