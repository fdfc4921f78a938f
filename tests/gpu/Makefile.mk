# What can be checked of the code for GPUs with none at hand. GPU_CODE_FLAGS are pytest's.
GPU_CODE_FLAGS =
GPU_CODE_FILES = cases.py compilers.py conftest.py playing.py pytest.ini test_compiled.py test_runs.py \
	test_traffic.py
EXTRA_DIST += $(GPU_CODE_FILES:%=%D%/%)

.PHONY: check-gpu-code

if HAVE_CHECK
if OPENCL
check_PROGRAMS += %D%/play
%C%_play_LDADD = librill.la
%C%_play_LDFLAGS = -no-install
endif
endif

# NVIDIA's assembler and disassembler come from its own packages.
tests/onnx/venv/assembler: tests/onnx/venv/ready
	tests/onnx/venv/bin/pip install --quiet nvidia-cuda-nvcc-cu12==12.8.93 \
		nvidia-cuda-nvdisasm==13.5.76 huggingface_hub pytest-xdist
	touch $@

check-gpu-code: check-programs tests/onnx/venv/assembler
	$(ONNX_PYTEST) -n auto $(srcdir)/%D% $(GPU_CODE_FLAGS)
