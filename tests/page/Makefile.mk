# The report's page in headless Chromium, and its graph in Graphviz.
EXTRA_DIST += %D%/test_page.py

.PHONY: check-page clean-page

%D%/venv/ready:
	$(PYTHON) -m venv %D%/venv
	%D%/venv/bin/pip install --quiet --upgrade playwright pytest
	touch $@

check-page: all %D%/venv/ready
	%D%/venv/bin/python -B -m pytest -q -p no:cacheprovider $(srcdir)/%D%

distclean-local: clean-page
clean-page:
	rm -rf %D%/venv
