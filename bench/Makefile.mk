# Benchmarks are built only on demand, because they need their peers. See docs/performance.md.
PYTHON = python3
CLANG = clang
BENCH_FLAGS =
TASKFLOW_CPPFLAGS =

EXTRA_DIST += \
	%D%/cluster.py %D%/cluster/starpu.c \
	%D%/contender.py %D%/embed.py %D%/embed_peer.py %D%/files.py %D%/gpu.py %D%/harness.py %D%/sweep.py \
	%D%/model_jobs.py %D%/model_peer.py %D%/models.py %D%/numerics.py %D%/numerics_peer.py \
	%D%/profiler.py %D%/tasks %D%/tasks.py %D%/tensor_cases.py %D%/tensor_peer.py %D%/tensors.py

.PHONY: bench bench-batch bench-cluster bench-embed bench-files bench-gpu bench-models \
	bench-numerics bench-profiler bench-programs bench-sweep bench-tasks tensor-contenders

%D%/venv/ready:
	$(PYTHON) -m venv %D%/venv
	%D%/venv/bin/pip install --quiet --upgrade numpy safetensors
	touch $@

# Only these loops are built for this processor, so that the rest can travel in the bundle.
EXTRA_LTLIBRARIES += %D%/liblimits.la
%C%_liblimits_la_SOURCES = %D%/tensors/limits.c
%C%_liblimits_la_CFLAGS = $(AM_CFLAGS) -march=native -ffp-contract=fast

EXTRA_PROGRAMS += %D%/tensors/serve
%C%_tensors_serve_SOURCES = %D%/tensors/cases.c %D%/tensors/cases.h %D%/tensors/serve.c \
	examples/bert.c
%C%_tensors_serve_CFLAGS = $(AM_CFLAGS) $(FORMATS_CFLAGS)
%C%_tensors_serve_LDADD = %D%/liblimits.la librill.la $(FORMATS_LIBS)
%C%_tensors_serve_LDFLAGS = -no-install

tensor-contenders: all %D%/venv/ready
	$(MAKE) $(AM_MAKEFLAGS) %D%/tensors/serve
	%D%/venv/bin/pip install --quiet --upgrade torch jax onnx onnxruntime matplotlib

bench: tensor-contenders
	%D%/venv/bin/python -B $(srcdir)/%D%/tensors.py $(BENCH_FLAGS)

bench-sweep: tensor-contenders
	%D%/venv/bin/python -B $(srcdir)/%D%/sweep.py $(BENCH_FLAGS)

bench-numerics: all %D%/venv/ready
	$(MAKE) $(AM_MAKEFLAGS) %D%/tensors/serve
	%D%/venv/bin/pip install --quiet --upgrade scipy torch
	%D%/venv/bin/python -B $(srcdir)/%D%/numerics.py $(BENCH_FLAGS)

EXTRA_PROGRAMS += %D%/models/serve
%C%_models_serve_LDADD = %D%/liblimits.la librill.la
%C%_models_serve_LDFLAGS = -no-install

bench-models: all tests/onnx/venv/exporters
	$(MAKE) $(AM_MAKEFLAGS) %D%/models/serve
	tests/onnx/venv/bin/pip install --quiet --upgrade openvino onnxruntime-genai
	tests/onnx/venv/bin/python -B $(srcdir)/%D%/models.py $(BENCH_FLAGS)

CLEAN_FOLDERS += %D%/gpu-models
bench-gpu: all tests/onnx/venv/exporters
	$(MAKE) $(AM_MAKEFLAGS) %D%/models/serve
	tests/onnx/venv/bin/python -B $(srcdir)/%D%/gpu.py $(BENCH_FLAGS)

EXTRA_PROGRAMS += %D%/load
%C%_load_SOURCES = %D%/load.c %D%/clock.h
%C%_load_LDADD = librill.la
%C%_load_LDFLAGS = -no-install

bench-files: all %D%/venv/ready
	$(MAKE) $(AM_MAKEFLAGS) %D%/load
	%D%/venv/bin/python -B $(srcdir)/%D%/files.py $(BENCH_FLAGS)

EXTRA_PROGRAMS += %D%/pipeline
%C%_pipeline_LDADD = librill.la
%C%_pipeline_LDFLAGS = -no-install

bench-batch: all
	$(MAKE) $(AM_MAKEFLAGS) %D%/pipeline
	%D%/pipeline

EXTRA_PROGRAMS += %D%/programs
%C%_programs_LDADD = librill.la
%C%_programs_LDFLAGS = -no-install

bench-programs: all
	$(MAKE) $(AM_MAKEFLAGS) %D%/programs
	%D%/programs

EXTRA_PROGRAMS += %D%/traced
%C%_traced_LDADD = librill.la
%C%_traced_LDFLAGS = -no-install

bench-profiler: all
	$(MAKE) $(AM_MAKEFLAGS) %D%/traced
	$(PYTHON) -B $(srcdir)/%D%/profiler.py

bench-embed: all %D%/venv/ready
	%D%/venv/bin/pip install --quiet --upgrade sentence-transformers
	%D%/venv/bin/python -B $(srcdir)/%D%/embed.py $(BENCH_FLAGS)

# usage: $(call starpu_flags,MODULE)
starpu_flags = $$($(PKG_CONFIG) --silence-errors --cflags --libs $1-1.4 || $(PKG_CONFIG) --cflags --libs $1-1.3)

if MPI
EXTRA_PROGRAMS += %D%/cluster/messages
%C%_cluster_messages_CFLAGS = $(AM_CFLAGS) $(MPI_CFLAGS)
%C%_cluster_messages_LDADD = librill-mpi.la librill.la $(MPI_LIBS)
%C%_cluster_messages_LDFLAGS = -no-install

CLEANFILES += %D%/cluster/starpu
%D%/cluster/starpu: %D%/cluster/starpu.c examples/tiles.c examples/cli.c | librill.la
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(TASK_CFLAGS) $(MPI_CFLAGS) $^ $(WITH_RILL) $(TASK_LIBS) \
		$(call starpu_flags,starpumpi) $(MPI_LIBS) -o $@

bench-cluster: all
	$(MAKE) $(AM_MAKEFLAGS) %D%/cluster/messages %D%/cluster/starpu
	$(PYTHON) -B $(srcdir)/%D%/cluster.py $(BENCH_FLAGS)
endif

EXTRA_DIST += %D%/stencil.py
EXTRA_PROGRAMS += %D%/stencil-openmp
%C%_stencil_openmp_SOURCES = %D%/stencil_openmp.c
%C%_stencil_openmp_CFLAGS = $(AM_CFLAGS) -fopenmp

.PHONY: bench-stencil
bench-stencil: all
	$(MAKE) $(AM_MAKEFLAGS) %D%/stencil-openmp
	$(PYTHON) -B $(srcdir)/%D%/stencil.py $(BENCH_FLAGS)

TASK_PEERS = $(addprefix %D%/tasks-,rill chain starpu libgomp libomp tbb taskflow)
TASK_HARNESS = %D%/tasks-main.o %D%/tasks-workloads.o
TASK_CFLAGS = -O2 -g -fopenmp-simd $(AM_CPPFLAGS) $(OPENBLAS_CFLAGS)
TASK_LIBS = $(OPENBLAS_LIBS) -lm -pthread
WITH_RILL = -L.libs -lrill -Wl,-rpath,$(abs_builddir)/.libs
CLEANFILES += $(TASK_PEERS) $(TASK_HARNESS)

bench-tasks: all $(TASK_PEERS)
	$(PYTHON) -B $(srcdir)/%D%/tasks.py $(BENCH_FLAGS)

$(TASK_HARNESS): %D%/tasks-%.o: %D%/tasks/%.c %D%/tasks/peer.h %D%/tasks/workloads.h
	$(AM_V_CC)$(MKDIR_P) %D% && $(CC) $(TASK_CFLAGS) -c $< -o $@
%D%/tasks-rill: %D%/tasks/rill.c $(TASK_HARNESS) | librill.la
	$(AM_V_CCLD)$(CC) $(TASK_CFLAGS) $^ $(WITH_RILL) $(TASK_LIBS) -o $@
%D%/tasks-chain: %D%/tasks/chain.c | librill.la $(TASK_HARNESS)
	$(AM_V_CCLD)$(CC) $(TASK_CFLAGS) $^ $(WITH_RILL) -o $@
%D%/tasks-starpu: %D%/tasks/starpu.c $(TASK_HARNESS)
	$(AM_V_CCLD)$(CC) $(TASK_CFLAGS) $^ $(TASK_LIBS) $(call starpu_flags,starpu) -o $@
%D%/tasks-libgomp: %D%/tasks/openmp.c $(TASK_HARNESS)
	$(AM_V_CCLD)gcc -fopenmp $(TASK_CFLAGS) $^ $(TASK_LIBS) -o $@
%D%/tasks-libomp: %D%/tasks/openmp.c $(TASK_HARNESS)
	$(AM_V_CCLD)$(CLANG) -fopenmp $(TASK_CFLAGS) $^ $(TASK_LIBS) -o $@
%D%/tasks-tbb: %D%/tasks/tbb.cpp $(TASK_HARNESS)
	$(AM_V_CCLD)$(CXX) -std=c++20 -DNDEBUG $(TASK_CFLAGS) $^ -ltbb $(TASK_LIBS) -o $@
%D%/tasks-taskflow: %D%/tasks/taskflow.cpp $(TASK_HARNESS)
	$(AM_V_CCLD)$(CXX) -std=c++20 -DNDEBUG $(TASK_CFLAGS) $(TASKFLOW_CPPFLAGS) $^ $(TASK_LIBS) -o $@

distclean-local:
	rm -rf %D%/venv %D%/inductor-avx2
