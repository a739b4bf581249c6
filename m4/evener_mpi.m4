# EVENER_MPI_FLAGS: sets MPI_CFLAGS and MPI_LIBS from the compiler wrapper, so that only the parts that use MPI link it.
AC_DEFUN([EVENER_MPI_FLAGS],
[AC_ARG_VAR([MPICC], [MPI compiler wrapper @<:@mpicc@:>@])
: "${MPICC:=mpicc}"
AC_MSG_CHECKING([for the flags of $MPICC])
AS_IF([mpi_command=`$MPICC -show 2>/dev/null`], [AC_MSG_RESULT([found])],
    [AC_MSG_ERROR([cannot run $MPICC. Install Open MPI (Debian, Ubuntu: apt-get install libopenmpi-dev openmpi-bin),
load its environment module, or set MPICC. With --without-mpi, Evener works on one host only.])])
for word in $mpi_command; do
    AS_CASE([$word],
        [-I*], [MPI_CFLAGS="$MPI_CFLAGS -isystem `echo "$word" | cut -c3-`"],
        [-D*], [MPI_CFLAGS="$MPI_CFLAGS $word"],
        [-L*|-l*|-Wl,*|-pthread], [MPI_LIBS="$MPI_LIBS $word"])
done
EVENER_LINKS([MPI], [$MPI_CFLAGS], [$MPI_LIBS], [mpi.h], [MPI_Init(0, 0)], [],
    [AC_MSG_ERROR([a program does not link with the flags of $MPICC; see config.log])])
AC_ARG_VAR([MPIRUN], [that MPI's launcher @<:@MPICC, with mpirun for mpicc@:>@])
AS_IF([test -z "$MPIRUN"], [MPIRUN=`echo "$MPICC" | sed -n 's|mpicc\(@<:@^/@:>@*\)$|mpirun\1|p'`])
mpi_summary=`command -v "$MPICC" || echo "$MPICC"`
AC_SUBST([MPI_CFLAGS])
AC_SUBST([MPI_LIBS])])

# EVENER_MPI: finds MPI and ScaLAPACK, unless they are left out. The macro HAVE_MPI is 1 or 0.
AC_DEFUN([EVENER_MPI],
[AC_ARG_WITH([mpi], [AS_HELP_STRING([--without-mpi], [build only what needs no MPI])], [], [with_mpi=yes])
AS_CASE([$with_mpi],
    [yes], [have_mpi=1
            EVENER_MPI_FLAGS
            EVENER_SCALAPACK],
    [no], [have_mpi=0 mpi_summary=no SCALAPACK_LIBS=],
    [AC_MSG_ERROR([--with-mpi takes no folder; set MPICC to that MPI's compiler wrapper])])
: "${MPIRUN:=mpirun}"
AC_DEFINE_UNQUOTED([MPIRUN_PROGRAM], ["$MPIRUN"], [The launcher of the MPI that the programs link.])
AC_DEFINE_UNQUOTED([HAVE_MPI], [$have_mpi], [Whether the parts that need MPI are built.])
AC_SUBST([with_mpi])
AM_CONDITIONAL([HAVE_MPI], [test $with_mpi = yes])
AM_CONDITIONAL([HAVE_SCALAPACK], [test -n "$SCALAPACK_LIBS"])])

# EVENER_SCALAPACK: only benchmarks and tests link it.
AC_DEFUN([EVENER_SCALAPACK],
[AC_ARG_VAR([SCALAPACK_LIBS], [linker flags for a ScaLAPACK on the same MPI, for benchmarks and tests])
for libraries in ${SCALAPACK_LIBS:+"$SCALAPACK_LIBS"} -lscalapack-openmpi -lscalapack; do
    EVENER_LINKS([$libraries], [], [$libraries $MPI_LIBS], [stddef.h], [extern void pdgemm_(void); pdgemm_()],
        [SCALAPACK_LIBS=$libraries; break], [SCALAPACK_LIBS=])
done])
