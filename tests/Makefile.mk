EXTRA_DIST += %D%/abi %D%/client.c %D%/conformance %D%/fuzz %D%/fuzz.c %D%/fuzz_onnx.c \
	%D%/leaks.supp %D%/models %D%/races.supp %D%/samples

.PHONY: list-ops check-devices check-full fuzz soak check-programs

if HAVE_CHECK
check_PROGRAMS += %D%/run
%C%_run_SOURCES = \
	%D%/abi_test.c %D%/accuracy_test.c %D%/affinity_test.c %D%/allocation_test.c \
	%D%/attention_test.c %D%/many_workers_test.c \
	%D%/bad_files_test.c %D%/batch_files_test.c %D%/batch_reader_test.c %D%/batch_resume_test.c \
	%D%/batch_failures_test.c %D%/batch_incremental_test.c %D%/batch_property_test.c \
	%D%/batch_test.c %D%/budget_test.c %D%/depth_test.c %D%/dlpack_test.c %D%/scaling_test.c \
	%D%/children_test.c %D%/cluster_test.c %D%/control_test.c %D%/custom_test.c %D%/data_test.c \
	%D%/defer_test.c %D%/device_graph_test.c %D%/device_task_test.c %D%/device_test.c \
	%D%/elementwise_test.c %D%/embed_test.c %D%/files_test.c %D%/findings_test.c %D%/grad_test.c \
	%D%/guest_test.c %D%/histograms_test.c %D%/image_kinds_test.c %D%/images_test.c \
	%D%/kernels_test.c %D%/layers_test.c %D%/layouts_test.c \
	%D%/mistakes_test.c \
	%D%/packing_test.c %D%/products_test.c %D%/replicas_test.c \
	%D%/numerics.h %D%/numerics_test.c %D%/overflow_test.c %D%/peaks_test.c %D%/tiles_test.c \
	%D%/objects_test.c %D%/opencl_blas_test.c %D%/opencl_drivers_test.c \
	%D%/opencl_gpus_test.c \
	%D%/opencl_kernels_test.c %D%/examples_test.c %D%/program_test.c %D%/updates_test.c \
	%D%/random_graph_test.c %D%/reference_test.c %D%/replay_test.c \
	%D%/report_files_test.c %D%/report_test.c %D%/rules_test.c %D%/quantized_test.c %D%/keys_test.c \
	%D%/quantized_kinds_test.c \
	%D%/runtime_test.c %D%/saving_test.c \
	%D%/scalars_test.c %D%/shape_test.c %D%/sorting_test.c %D%/splitting_test.c \
	%D%/storage_test.c %D%/tasks_test.c \
	%D%/tensor_test.c %D%/text_test.c %D%/topology_test.c %D%/trace_test.c %D%/values_test.c \
	%D%/window_test.c
# Tiles of data, and ready-made reductions.
%C%_run_SOURCES += %D%/copies.c %D%/copies.h %D%/halo_test.c %D%/reduction_test.c
# Linear algebra and Fourier transforms.
%C%_run_SOURCES += \
	%D%/complex_grad_test.c %D%/factorisations_test.c %D%/fourier_kernels_test.c %D%/fourier_test.c \
	%D%/linalg_test.c %D%/mel_test.c %D%/opencl_fourier_test.c
# Programs and their plans.
%C%_run_SOURCES += \
	%D%/arena_test.c %D%/building.h %D%/passes_test.c %D%/plans_test.c %D%/program_runs_test.c \
	%D%/random_program_test.c
# Models.
%C%_run_SOURCES += %D%/onnx_models.c %D%/onnx_models.h %D%/onnx_test.c
# What the suites share.
%C%_run_SOURCES += \
	%D%/array.c %D%/array.h %D%/batch_job.c %D%/batch_job.h %D%/blas_shim.h %D%/driver_shim.h \
	%D%/batch_trouble.c %D%/batch_trouble.h %D%/decomposed.c %D%/decomposed.h \
	%D%/every_op.c %D%/every_op.h %D%/main.c %D%/report.c %D%/report.h %D%/sets.c %D%/sets.h \
	%D%/origins.c %D%/origins.h %D%/peaks.c %D%/peaks.h %D%/shell.c %D%/shell.h \
	%D%/stored.c %D%/stored.h %D%/test.c %D%/test.h
%C%_run_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS) $(HWLOC_CFLAGS) $(OPENBLAS_CFLAGS)
%C%_run_LDADD = libcore.la $(CHECK_LIBS)
# allocation_test.c stands between librill and these.
WRAPPED = malloc calloc aligned_alloc reallocarray strdup free mmap tsearch pthread_create pthread_join
# And batch_trouble.c, these.
WRAPPED += write ftruncate rename unlink time
# And many_workers_test.c, this.
WRAPPED += sched_getcpu
%C%_run_LDFLAGS = -no-install $(CORE_LDFLAGS) $(WRAPPED:%=-Wl,--wrap=%)

check_PROGRAMS += %D%/list_ops
%C%_list_ops_SOURCES = %D%/list_ops.c %D%/table.h

check_PROGRAMS += %D%/list_onnx_ops
%C%_list_onnx_ops_LDADD = libcore.la
%C%_list_onnx_ops_LDFLAGS = $(CORE_LDFLAGS)

check_LTLIBRARIES += %D%/rill-backend-test.la
%C%_rill_backend_test_la_SOURCES = %D%/plugin.c
%C%_rill_backend_test_la_LDFLAGS = -module -avoid-version -shared -rpath $(libdir)

check_LTLIBRARIES += %D%/rill-backend-images.la
%C%_rill_backend_images_la_SOURCES = %D%/images_plugin.c %D%/quantized_plugin.c \
	%D%/quantized_plugin.h
%C%_rill_backend_images_la_LDFLAGS = -module -avoid-version -shared -rpath $(libdir)
%C%_rill_backend_images_la_LIBADD = -lm

check_LTLIBRARIES += %D%/rill-backend-packer.la
%C%_rill_backend_packer_la_SOURCES = %D%/packer_plugin.c
%C%_rill_backend_packer_la_LDFLAGS = -module -avoid-version -shared -rpath $(libdir)

check_LTLIBRARIES += %D%/rill-backend-released.la
%C%_rill_backend_released_la_SOURCES = %D%/released_plugin.c
%C%_rill_backend_released_la_LDFLAGS = -module -avoid-version -shared -rpath $(libdir)

if OPENCL
check_LTLIBRARIES += %D%/blas-shim.la
%C%_blas_shim_la_SOURCES = %D%/blas_shim.c
%C%_blas_shim_la_CFLAGS = $(AM_CFLAGS) $(OPENCL_CFLAGS)
%C%_blas_shim_la_LIBADD = $(OPENCL_LIBS)
%C%_blas_shim_la_LDFLAGS = -module -avoid-version -shared -rpath $(libdir)

check_LTLIBRARIES += %D%/driver-shim.la
%C%_driver_shim_la_SOURCES = %D%/driver_shim.c
%C%_driver_shim_la_CFLAGS = $(AM_CFLAGS) $(OPENCL_CFLAGS)
%C%_driver_shim_la_LDFLAGS = -module -avoid-version -shared -rpath $(libdir)
endif

if MPI
check_PROGRAMS += %D%/mpi/ranks
%C%_mpi_ranks_SOURCES = %D%/mpi/batches.c %D%/mpi/cancels.c %D%/mpi/collectives.c %D%/mpi/counts.c \
	%D%/mpi/floods.c %D%/mpi/graphs.c %D%/mpi/hosts.c %D%/mpi/main.c %D%/mpi/messages.c %D%/mpi/ranks.h \
	%D%/mpi/shortages.c %D%/mpi/stalls.c %D%/test.c
%C%_mpi_ranks_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS) $(MPI_CFLAGS)
%C%_mpi_ranks_LDADD = librill-mpi.la librill.la $(MPI_LIBS) -lm
%C%_mpi_ranks_LDFLAGS = -no-install
endif

RUN_TESTS = %D%/run $(TEST_FLAGS)
else
RUN_TESTS = @echo "The tests need Check and utf8proc; install them and configure again." >&2; false
endif

# The tests see only the build tree.
%D%/released:
	ln -s -f "$(abs_srcdir)/%D%/samples" $@
CLEANFILES += %D%/released

check-programs: all %D%/released
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS) $(check_LTLIBRARIES)

check-local: $(check_PROGRAMS) $(check_LTLIBRARIES) %D%/released
	%D%/list_ops | cmp - $(srcdir)/docs/ops.md
	$(MODELS_PAGE) | cmp - $(srcdir)/docs/models.md
	$(RUN_TESTS)

MODELS_PAGE = { sed '/^| Family |/,$$d' $(srcdir)/docs/models.md && %D%/list_onnx_ops; }

list-ops: %D%/list_ops %D%/list_onnx_ops
	%D%/list_ops >$(srcdir)/docs/ops.md
	page=$$($(MODELS_PAGE)) && printf '%s\n' "$$page" >$(srcdir)/docs/models.md

check-full: check-programs
	$(RUN_TESTS) --full

check-devices: all
	$(srcdir)/%D%/conformance

FUZZ_SECONDS = 600
fuzz: all
	$(srcdir)/%D%/fuzz $(FUZZ_SECONDS) $(FUZZ_READERS)

soak: check-programs
	$(RUN_TESTS) --soak

CLEAN_FOLDERS += %D%/scratch-* %D%/cache fuzz
