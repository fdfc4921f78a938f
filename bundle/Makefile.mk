EXTRA_DIST += %D%/README.md %D%/pack %D%/run
CLEANFILES += $(BUNDLE).tar.xz

BUNDLE = $(PACKAGE)-$(VERSION)-bundle-$(host_cpu)
DATASET = /usr/share/datasets/fashion-mnist

.PHONY: bundle

bundle: check-programs
	@test -n "$(DEVICE_BENCH)" -a -n "$(check_PROGRAMS)" || \
		{ echo "The bundle needs OpenCL, CLBlast, Check and Jansson." >&2; false; }
	$(MAKE) $(AM_MAKEFLAGS) $(DEVICE_BENCH) bench/models/serve
	$(srcdir)/%D%/pack $(BUNDLE) $(DATASET) $(noinst_PROGRAMS) $(check_PROGRAMS)
