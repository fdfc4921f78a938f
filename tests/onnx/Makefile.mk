# Models, beside ONNX's own tests and ONNX Runtime. ONNX_FLAGS are pytest's, such as `-k conv`.
ONNX_FLAGS =
ONNX_FILES = commands.py conftest.py graphs.py pytest.ini running.py seeds.py test_command.py \
	test_control.py test_examples.py test_fused.py test_idioms.py test_loading.py test_models.py \
	test_nodes.py test_ops.py test_rows.py test_tuning.py zoo.py
EXTRA_DIST += $(ONNX_FILES:%=%D%/%)
CLEAN_FOLDERS += %D%/zoo

ONNX_PYTEST = RILL_LIBRARY=$(abs_builddir)/.libs/librill.so \
	RILL_PLUGIN_PATH=$${RILL_PLUGIN_PATH:-$(abs_builddir)/.libs} \
	%D%/venv/bin/python -B -m pytest -q

.PHONY: check-onnx check-models clean-onnx

%D%/venv/ready:
	$(PYTHON) -m venv %D%/venv
	%D%/venv/bin/pip install --quiet onnx==1.24.0 onnxruntime==1.32.0 pillow pytest safetensors
	touch $@

%D%/venv/exporters: %D%/venv/ready
	%D%/venv/bin/pip install --quiet torch torchvision timm transformers onnxscript \
		onnxruntime-genai openvino
	touch $@

check-onnx: all %D%/venv/ready
	$(ONNX_PYTEST) $(srcdir)/%D% --ignore $(srcdir)/%D%/test_models.py $(ONNX_FLAGS)

check-models: all %D%/venv/exporters
	$(ONNX_PYTEST) $(srcdir)/%D%/test_models.py --zoo %D%/zoo $(ONNX_FLAGS)

distclean-local: clean-onnx
clean-onnx:
	rm -rf %D%/venv
