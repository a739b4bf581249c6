AC_PREREQ([2.69])
AC_INIT([Evener], [1.0.0], [], [evener])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_SRCDIR([include/evener/evener.h])
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AS_IF([test "`echo builder | sed "$program_transform_name"`" != builder],
    [AC_MSG_ERROR([the programs start each other by name, and cannot be renamed; choose another --prefix instead])])

AC_PROG_CC
AM_PROG_AR
LT_INIT([dlopen disable-static])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "x$enable_werror" = xyes], [AC_SUBST([WERROR], [-Werror])])
# Off by default, since the library must not end a program that it runs in.
AC_ARG_ENABLE([assert], [AS_HELP_STRING([--enable-assert], [check invariants at run time, and abort if one fails])])
AS_IF([test "x$enable_assert" != xyes], [AC_DEFINE([NDEBUG], [1], [Leaves the assertions out.])])

EVENER_REQUIRE([GSL], [gsl], [libgsl-dev])
EVENER_REQUIRE([HWLOC], [hwloc >= 2.1], [libhwloc-dev])
EVENER_REQUIRE([JANSSON], [jansson], [libjansson-dev])
EVENER_MPI
EVENER_BACKENDS

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AC_PATH_PROG([BATS], [bats], [no])
AM_CONDITIONAL([HAVE_TEST_TOOLS], [test "$have_cmocka" = yes && test "$BATS" != no && test $with_mpi = yes])
AM_COND_IF([HAVE_TEST_TOOLS], [tests=yes], [tests="no: they need MPI, cmocka and bats (libcmocka-dev, bats)"])

AC_ARG_VAR([HELP2MAN], [writes the man pages; with "no", those of a tarball are used])
AC_CHECK_PROG([HELP2MAN], [help2man], [help2man], [no])
AM_CONDITIONAL([HAVE_HELP2MAN], [test "$HELP2MAN" != no])
AM_CONDITIONAL([HAVE_PAGES], [test "$HELP2MAN" != no || test -f "$srcdir/man/evener.1"])
AM_COND_IF([HAVE_PAGES], [pages=yes], [pages="no: they need help2man"])

AC_CONFIG_FILES([Makefile lib/evener.pc lib/evener-mpi.pc])
AC_OUTPUT

cat >conftest.summary <<END

Evener $VERSION
  options           `./config.status --config`
  prefix            $prefix
  compiler          $CC $CFLAGS
  MPI               $mpi_summary
  default back end  $DEFAULT_BACKEND
  openblas          ${OPENBLAS_FILE:-no}
  mkl               ${MKL_FILE:-no}
  blis              ${BLIS_FILE:-no}
  acml              ${ACML_FILE:-no}
  gsl               ${GSLCBLAS_FILE:-no}
  cuda              ${cuda_home:-no}
  int8 on cuda      $int8
  opencl            $opencl
  simulated         yes
  man pages         $pages
  tests             $tests

END
cat conftest.summary

# Much of this is built into the programs, and make would not see it change.
AS_IF([test -f config.summary && ! cmp -s conftest.summary config.summary], [${MAKE-make} -s -o Makefile mostlyclean])
mv conftest.summary config.summary
