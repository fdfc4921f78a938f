# The ops against NumPy, in full on the best instruction set and as a sample on the others.
# NUMPY_FLAGS are pytest's, such as `--sample 50 --dtypes float32 --seed 1` or `-k matmul`.
NUMPY_FLAGS =
NUMPY_FILES = binding.py cases.py conftest.py draws.py elementwise.py models.py numerics.py \
	pytest.ini pytorch.txt record_pytorch.py special_points.py table.py test_bad_input.py \
	test_dtypes.py test_extremes.py test_files.py test_gradients.py test_histograms.py \
	test_overflow.py test_pytorch.py test_quantized.py test_random.py test_same_bits.py \
	test_values.py test_windows.py windows.py \
	matrices.py test_fourier.py test_linalg.py test_linalg_gradients.py transforms.py
EXTRA_DIST += $(NUMPY_FILES:%=%D%/%)

.PHONY: check-numpy clean-numpy

%D%/venv/ready:
	$(PYTHON) -m venv %D%/venv
	%D%/venv/bin/pip install --quiet --upgrade 'numpy>=2.1' ml_dtypes pytest safetensors
	touch $@

check-numpy: all %D%/venv/ready
	@export RILL_LIBRARY=$(abs_builddir)/.libs/librill.so; \
	export RILL_PLUGIN_PATH=$${RILL_PLUGIN_PATH:-$(abs_builddir)/.libs}; \
	sample=1; \
	for isa in $${RILL_ISA:-avx512 avx2 neon baseline}; do \
		test -n "$$RILL_ISA" || test $$isa = baseline || \
			RILL_ISA=$$isa PYTHONPATH=$(srcdir)/%D% %D%/venv/bin/python -B \
			-c 'import binding; binding.Scope().close()' 2>/dev/null || continue; \
		echo "RILL_ISA=$$isa"; \
		RILL_ISA=$$isa %D%/venv/bin/python -B -m pytest -q $(srcdir)/%D% --sample $$sample \
			$(NUMPY_FLAGS) || exit; \
		sample=4; \
	done

distclean-local: clean-numpy
clean-numpy:
	rm -rf %D%/venv
