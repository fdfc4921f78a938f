dist_doc_DATA = \
	%D%/accuracy.md %D%/architecture.md %D%/batches.md %D%/clusters.md %D%/debugging.md \
	%D%/devices.md %D%/files.md %D%/fourier.md %D%/images.md %D%/linalg.md %D%/memory.md \
	%D%/models.md %D%/ops.md %D%/performance.md %D%/printing.md \
	%D%/profiling.md %D%/programs.md %D%/quantized.md %D%/report.png %D%/settings.md %D%/speed.svg \
	%D%/tasks.md %D%/tensors.md
EXTRA_DIST += %D%/Doxyfile %D%/reference.awk
CLEAN_FOLDERS += reference

.PHONY: reference

reference:
	rm -rf reference && $(MKDIR_P) reference/rill
	for header in $(srcdir)/include/rill/*.h; do \
		$(AWK) -f $(srcdir)/%D%/reference.awk $$header >reference/rill/$${header##*/} || exit; \
	done
	VERSION=$(VERSION) doxygen $(srcdir)/%D%/Doxyfile
	@echo "See reference/html/index.html"
