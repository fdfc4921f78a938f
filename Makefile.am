ACLOCAL_AMFLAGS = -I m4

# Each folder's Makefile.mk adds to these.
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)
WARNINGS = -pedantic -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wno-missing-field-initializers $(WERROR)
# A multiply and an add must round twice, fused or not.
AM_CFLAGS = -std=c11 -pthread -fvisibility=hidden -ffp-contract=off $(WARNINGS)

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
EXTRA_LTLIBRARIES =
check_LTLIBRARIES =
BUILT_SOURCES =
CLEANFILES = $(EXTRA_PROGRAMS) $(EXTRA_LTLIBRARIES)
CLEAN_FOLDERS =
EXTRA_DIST = CHANGELOG.md CONTRIBUTING.md README.md quickstart rill.map rill-mpi.map \
	.clang-format .clang-tidy
pkgconfig_DATA = rill.pc

# In a loop over files, makes each NAME.EXTENSION the C string NAME_EXTENSION.
C_STRING = echo "static const unsigned char $$(basename $$file | tr . _)[] = {"; \
	od -An -v -tu1 $(srcdir)/$$file | sed 's/[0-9][0-9]*/&,/g'; echo "0};"

# All of librill, which the tests link directly to reach its insides.
noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES =
libcore_la_CFLAGS = $(AM_CFLAGS) $(CORE_CFLAGS) $(HWLOC_CFLAGS) $(OPENBLAS_CFLAGS) $(ZLIB_CFLAGS) \
	$(FORMATS_CFLAGS)
libcore_la_LIBADD = $(HWLOC_LIBS) $(OPENBLAS_STATIC) $(ZLIB_LIBS) $(FORMATS_LIBS) $(CORE_ICONV) -lm

# The soname carries the major version.
LIBRARY_LDFLAGS = -version-number $(subst .,:,$(VERSION)) -Wl,-Bsymbolic-functions

lib_LTLIBRARIES = librill.la
librill_la_SOURCES =
librill_la_LIBADD = libcore.la
librill_la_LDFLAGS = $(LIBRARY_LDFLAGS) $(CORE_LDFLAGS) -Wl,--version-script=$(srcdir)/rill.map
EXTRA_librill_la_DEPENDENCIES = rill.map

include include/Makefile.mk
include base/Makefile.mk
include scheduler/Makefile.mk
include kernels/cpu/Makefile.mk
include kernels/cpu/linalg/Makefile.mk
include kernels/opencl/Makefile.mk
include graph/Makefile.mk
include ops/Makefile.mk
include ops/library/linalg/Makefile.mk
include onnx/Makefile.mk
include formats/Makefile.mk
include batch/Makefile.mk
include cluster/Makefile.mk
include profiler/Makefile.mk
include tools/Makefile.mk
include examples/Makefile.mk
include tests/Makefile.mk
include tests/numpy/Makefile.mk
include tests/onnx/Makefile.mk
include tests/gpu/Makefile.mk
include tests/page/Makefile.mk
include tests/sanitizers/Makefile.mk
include bench/Makefile.mk
include bench/devices/Makefile.mk
include bench/scaling/Makefile.mk
include bench/gallery/Makefile.mk
include bench/parallelism/Makefile.mk
include bundle/Makefile.mk
include docs/Makefile.mk

clean-local:
	rm -rf $(CLEAN_FOLDERS)

# Automake leaves folders behind.
uninstall-hook:
	-rmdir "$(DESTDIR)$(pkgincludedir)" "$(DESTDIR)$(docdir)"
