AC_INIT([Rill], m4_esyscmd_s([sed -n 's/^#define RILL_VERSION_[A-Z]* //p' include/rill/version.h |
                              paste -s -d .]), [], [rill])
AC_SUBST([CONFIGURE_DEPENDENCIES], ['$(top_srcdir)/include/rill/version.h'])
AC_CONFIG_SRCDIR([include/rill/rill.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_CANONICAL_HOST
AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT([disable-static dlopen])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])
AM_CONDITIONAL([AARCH64], [test "$host_cpu" = aarch64])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

dnl For the fixed cost of a task or an op. Descriptors make a thread-local cheap, and still allow
dnl dlopen. GCC would clear a struct with "rep stos", which takes longer to start than memset to end.
saved_CFLAGS=$CFLAGS
for flag in -mtls-dialect=gnu2 -mstringop-strategy=libcall -fno-plt; do
    CFLAGS="$saved_CFLAGS -Werror $flag"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [CORE_CFLAGS="$CORE_CFLAGS $flag"])
done
CFLAGS=$saved_CFLAGS
AC_SUBST([CORE_CFLAGS])

AC_SEARCH_LIBS([dlopen], [dl])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.5])
PKG_CHECK_MODULES([OPENBLAS], [openblas])

dnl librill has a copy of OpenBLAS to itself; kernels/cpu/blas.c says why.
AC_MSG_CHECKING([for OpenBLAS's static library])
archive=$(echo "$OPENBLAS_LIBS" | sed 's/-l\(openblas[[^ ]]*\)/-l:lib\1.a/')
saved_LIBS=$LIBS
for openmp in "" -lgomp -lomp; do
    LIBS="$archive $openmp -lm -pthread $saved_LIBS"
    AC_LINK_IFELSE([AC_LANG_CALL([], [cblas_sgemm])], [OPENBLAS_STATIC="$archive $openmp"; break])
done
LIBS=$saved_LIBS
AC_MSG_RESULT([${OPENBLAS_STATIC:-no}])
AS_IF([test -z "$OPENBLAS_STATIC"],
      [AC_MSG_ERROR([libopenblas.a is missing; some systems package it apart, as openblas-static])])
AC_SUBST([OPENBLAS_STATIC])

PKG_CHECK_MODULES([ZLIB], [zlib])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.14])
PKG_CHECK_MODULES([FORMATS], [jansson >= 2.14 libzip >= 1.7 libprotobuf-c >= 1.3])
AC_CHECK_PROGS([PROTOC_C], [protoc-c protoc])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c, protobuf-c's compiler, is missing])])

AC_ARG_WITH([opencl], [AS_HELP_STRING([--without-opencl], [do not build the OpenCL plugin])],
            [], [with_opencl=check])
have_opencl="no, so no GPUs; it needs an OpenCL loader and CLBlast"
AS_IF([test "$with_opencl" != no],
      [PKG_CHECK_MODULES([OPENCL], [OpenCL clblast], [have_opencl=yes],
           [AS_IF([test "$with_opencl" = yes],
                  [AC_MSG_ERROR([--with-opencl needs the OpenCL ICD loader and CLBlast])])])])
AM_CONDITIONAL([OPENCL], [test "$have_opencl" = yes])

dnl For any other MPI, set MPI_CFLAGS and MPI_LIBS.
AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi=ompi|mpich], [choose the MPI for librill-mpi])
AS_HELP_STRING([--without-mpi], [do not build librill-mpi])], [], [with_mpi=check])
have_mpi="no, so no librill-mpi and only one machine; it needs Open MPI or MPICH"
AS_CASE([$with_mpi], [no], [mpi_modules=], [ompi], [mpi_modules=ompi-c],
        [yes|check], [mpi_modules="ompi-c mpich"], [mpi_modules=$with_mpi])
for module in $mpi_modules; do
    PKG_CHECK_MODULES([MPI], [$module], [have_mpi=yes; break], [:])
done
AS_IF([test "$have_mpi" != yes && test "$with_mpi" != no && test "$with_mpi" != check],
      [AC_MSG_ERROR([--with-mpi needs Open MPI or MPICH, where pkg-config finds it])])
AM_CONDITIONAL([MPI], [test "$have_mpi" = yes])

PKG_CHECK_MODULES([UTF8PROC], [libutf8proc], [have_embed=yes],
                  [have_embed="no, so no examples/embed; it needs utf8proc"])
AM_CONDITIONAL([HAVE_UTF8PROC], [test "$have_embed" = yes])

PKG_CHECK_MODULES([PICTURES], [libjpeg libpng >= 1.6 libexif], [have_classify=yes],
                  [have_classify="no, so no examples/classify; it needs libjpeg, libpng and libexif"])
AM_CONDITIONAL([HAVE_PICTURES], [test "$have_classify" = yes])

PKG_CHECK_MODULES([TOKENIZER], [libpcre2-8 libutf8proc jansson], [have_generate=yes],
                  [have_generate="no, so no examples/generate; it needs PCRE2 and utf8proc"])
AM_CONDITIONAL([HAVE_TOKENIZER], [test "$have_generate" = yes])

PKG_CHECK_MODULES([SNDFILE], [sndfile], [have_mel=yes],
                  [have_mel="no, so no examples/mel; it needs libsndfile"])
AM_CONDITIONAL([HAVE_SNDFILE], [test "$have_mel" = yes])

dnl A dependency's prefix may hold GNU libiconv, whose header then hides the C library's.
dnl usage: RILL_ICONV_LIBS(VARIABLE, CFLAGS)
AC_DEFUN([RILL_ICONV_LIBS],
         [CFLAGS="$saved_CFLAGS $2"
          AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <iconv.h>]], [[return !_LIBICONV_VERSION;]])],
                            [AC_SUBST([$1], [-liconv])])
          CFLAGS=$saved_CFLAGS])
RILL_ICONV_LIBS([CORE_ICONV], [$HWLOC_CFLAGS $OPENBLAS_CFLAGS $ZLIB_CFLAGS $FORMATS_CFLAGS])
RILL_ICONV_LIBS([EMBED_ICONV], [$UTF8PROC_CFLAGS $FORMATS_CFLAGS])

PKG_CHECK_MODULES([CHECK], [check >= 0.15 jansson libutf8proc], [have_tests=yes],
                  [have_tests="no, so no make check; it needs Check and utf8proc"])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_tests" = yes])

AC_CONFIG_FILES([Makefile rill.pc rill-mpi.pc])
AC_OUTPUT

AC_MSG_NOTICE([Rill $PACKAGE_VERSION

  OpenCL    $have_opencl
  MPI       $have_mpi
  embed     $have_embed
  classify  $have_classify
  generate  $have_generate
  mel       $have_mel
  tests     $have_tests
])
