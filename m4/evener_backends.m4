# EVENER_BLAS(PREFIX, NAME, FILES, SYMBOL, FOLDERS, HOW-TO-GET-IT)
# Sets PREFIX_FILE to the shared library that the back end NAME opens at run time. Looks in --with-NAME=DIR alone if
# that is given, else in FOLDERS and where the compiler looks. Sets PREFIX_NEEDS to the libraries that it needs.
AC_DEFUN([EVENER_BLAS],
[AC_ARG_WITH([$2], [AS_HELP_STRING([--with-$2=DIR], [where $2 is installed @<:@search@:>@])])
AC_MSG_CHECKING([for $2])
$1_FILE=
for name in $3; do
    AS_CASE([$with_$2],
        [no], [folders=],
        [yes|""], [found=`$CC -print-file-name=$name`
                   folders="$5 `echo " $LDFLAGS" | sed 's/ -L/ /g'` ${found%/*}"],
        [folders="$with_$2/lib $with_$2/lib64 $with_$2/lib/intel64 $with_$2"])
    for folder in $folders; do
        AS_IF([test -z "$$1_FILE" && $NM -D "$folder/$name" 2>/dev/null | grep -q ' [[TWi]] $4'],
            [$1_FILE=`cd "$folder" && pwd -P`/$name])
    done
done
AC_MSG_RESULT([${$1_FILE:-no}])
AS_IF([test -z "$$1_FILE" && { test "$with_cblas" = $2 || test "${with_$2:-no}" != no; }],
    [AC_MSG_ERROR([$2 was not found. $6 If it is installed, name its folder with --with-$2=DIR.])])
AS_IF([test -n "$$1_FILE"], [cpu_backends="$cpu_backends $2"])
$1_NEEDS=`ldd "$$1_FILE" 2>/dev/null | sed -n 's|.* => \(/.*\) (.*|\1|p' | tr '\n' ' '`
AC_SUBST([$1_FILE])
AC_SUBST([$1_NEEDS])
AM_CONDITIONAL([HAVE_$1], [test -n "$$1_FILE"])])

# EVENER_CUDA: finds the runtime and cuBLAS. Needs no nvcc, driver or card.
AC_DEFUN([EVENER_CUDA],
[AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda=DIR], [the CUDA toolkit @<:@CUDA_HOME, else beside nvcc@:>@])])
AC_ARG_VAR([CUDA_HOME], [the CUDA toolkit])
AS_CASE([$with_cuda],
    [no], [folders=],
    [yes|""], [nvcc=`command -v nvcc`
               folders=${CUDA_HOME:-"${nvcc%/bin/nvcc} /usr/local/cuda /usr"}],
    [folders=$with_cuda])
cuda_home=
for folder in $folders; do
    for root in "$folder" "$folder"/targets/*; do
        test -z "$cuda_home" && test -f "$root/include/cublas_v2.h" || continue
        CUDA_CFLAGS= CUDA_LIBS="-lcublas -lcudart" CUDA_RPATH=
        AS_IF([test "$root" != /usr],
            [libraries=$root/lib64
             test -d "$libraries" || libraries=$root/lib
             CUDA_CFLAGS="-isystem $root/include" CUDA_LIBS="-L$libraries $CUDA_LIBS" CUDA_RPATH="-R $libraries"])
        EVENER_LINKS([cuBLAS in $root], [$CUDA_CFLAGS], [$CUDA_LIBS], [cublas_v2.h], [cublasCreate(0)],
            [cuda_home=$root])
    done
done
AS_IF([test -z "$cuda_home" && { test "$with_cblas" = cuda || test "${with_cuda:-no}" != no; }],
    [AC_MSG_ERROR([cuda was not found. Install the CUDA toolkit, 11 or later (Debian, Ubuntu: apt-get install
nvidia-cuda-toolkit) or load its environment module. If it is installed, set CUDA_HOME or use --with-cuda=DIR.])])
AC_SUBST([CUDA_CFLAGS])
AC_SUBST([CUDA_LIBS])
AC_SUBST([CUDA_RPATH])
AM_CONDITIONAL([HAVE_CUSOLVER], [test -n "$cuda_home" && test -f "$cuda_home/include/cusolverDn.h"])
AM_CONDITIONAL([HAVE_CUDA], [test -n "$cuda_home"])])

# EVENER_NVCC: finds the toolkit's compiler, which only the int8 arithmetic needs.
AC_DEFUN([EVENER_NVCC],
[AC_ARG_VAR([NVCC], [the CUDA compiler, for arithmetic=int8; "no" does without])
AC_ARG_VAR([NVCCFLAGS], [its flags @<:@-arch=all-major@:>@])
: "${NVCCFLAGS=-arch=all-major}"
int8="no: it needs nvcc, of CUDA 11.5 or later"
AS_IF([test -n "$cuda_home" && test -z "$NVCC"], [AC_PATH_PROG([NVCC], [nvcc], [no], [${cuda_home%/targets/*}/bin])])
AS_IF([test -n "$cuda_home" && test "$NVCC" != no],
    [AC_MSG_CHECKING([whether $NVCC $NVCCFLAGS works])
     echo '__global__ void wide(unsigned __int128 *x) { *x *= 3; }' >conftest.cu
     AS_IF([$NVCC $NVCCFLAGS -cuda -o conftest.ii conftest.cu >&AS_MESSAGE_LOG_FD 2>&1], [int8=yes],
         [int8="no: $NVCC $NVCCFLAGS fails; see config.log"])
     AC_MSG_RESULT([${int8%%:*}])
     AC_SUBST([HOPPER_FLAGS], [-gencode=arch=compute_90a,code=sm_90a])
     AC_MSG_CHECKING([whether $NVCC $HOPPER_FLAGS works])
     AS_IF([$NVCC $HOPPER_FLAGS -cuda -o conftest.ii conftest.cu >&AS_MESSAGE_LOG_FD 2>&1],
         [hopper=yes; AC_DEFINE([HAVE_HOPPER], [1], [Builds the int8 product of compute capability 9.0.])], [hopper=no])
     AC_MSG_RESULT([$hopper])
     rm -f conftest.cu conftest.ii])
AM_CONDITIONAL([HAVE_HOPPER], [test "$hopper" = yes])
AM_CONDITIONAL([HAVE_NVCC], [test "$int8" = yes])])

# EVENER_OPENCL: finds CLBlast and the OpenCL loader. Needs no driver or card.
AC_DEFUN([EVENER_OPENCL],
[AC_ARG_WITH([opencl], [AS_HELP_STRING([--without-opencl], [leave out the OpenCL back end; --with-opencl insists on it @<:@built if CLBlast is found@:>@])])
opencl=no
AS_IF([test "$with_opencl" != no], [PKG_CHECK_MODULES([OPENCL], [clblast >= 1.5 OpenCL], [opencl=yes], [:])])
AS_IF([test $opencl = no && { test "$with_cblas" = opencl || test "${with_opencl:-no}" != no; }],
    [AC_MSG_ERROR([opencl was not found. Install CLBlast and an OpenCL loader (Debian, Ubuntu: apt-get install
libclblast-dev ocl-icd-opencl-dev), or add their folder to PKG_CONFIG_PATH.])])
AM_CONDITIONAL([HAVE_OPENCL], [test $opencl = yes])])

# EVENER_BACKENDS: finds every back end. DEFAULT_BACKEND is the routines' default, CPU_BACKEND is what backend=cpu means,
# and BACKEND_OF_G is that of a suboption g with no backend.
AC_DEFUN([EVENER_BACKENDS],
[AC_ARG_WITH([cblas], [AS_HELP_STRING([--with-cblas=NAME],
    [default back end: openblas, mkl, blis, acml, gsl, cuda or opencl @<:@the first one found@:>@])])
AC_ARG_VAR([MKLROOT], [where Intel MKL is installed])
AS_CASE([$with_cblas], [""|openblas|mkl|blis|acml|gsl|cuda|opencl], [],
    [AC_MSG_ERROR([--with-cblas=$with_cblas: choose openblas, mkl, blis, acml, gsl, cuda or opencl])])
cpu_backends=
EVENER_BLAS([OPENBLAS], [openblas], [libopenblas.so], [openblas_get_corename],
    [`$PKG_CONFIG --variable=libdir openblas 2>/dev/null`],
    [Install it (Debian, Ubuntu: apt-get install libopenblas-dev).])
EVENER_BLAS([MKL], [mkl], [libmkl_rt.so], [dgemm_], [${MKLROOT:+$MKLROOT/lib $MKLROOT/lib/intel64}],
    [Install Intel oneMKL (conda-forge: mkl-devel) and set MKLROOT.])
EVENER_BLAS([BLIS], [blis], [libblis-mt.so libblis.so], [dgemm_], [`$PKG_CONFIG --variable=libdir blis 2>/dev/null`],
    [Install it (Debian, Ubuntu: apt-get install libblis-dev).])
EVENER_BLAS([ACML], [acml], [libacml_mp.so libacml.so], [dgemm_], [],
    [AMD has discontinued it; its successor is AOCL, whose BLAS works with --with-cblas=blis --with-blis=DIR.])
EVENER_BLAS([GSLCBLAS], [gsl], [libgslcblas.so], [cblas_dgemm], [`$PKG_CONFIG --variable=libdir gsl`],
    [Install it (Debian, Ubuntu: apt-get install libgsl-dev).])
EVENER_CUDA
EVENER_NVCC
EVENER_OPENCL
AS_CASE([$with_cblas], [""|cuda|opencl], [CPU_BACKEND=`echo $cpu_backends | cut -d' ' -f1`], [CPU_BACKEND=$with_cblas])
AS_IF([test -z "$CPU_BACKEND"],
    [AC_MSG_ERROR([no BLAS was found. Install one (Debian, Ubuntu: apt-get install libopenblas-dev).])])
AS_CASE([$with_cblas], [opencl], [BACKEND_OF_G=opencl], [BACKEND_OF_G=cuda])
AC_SUBST([BACKEND_OF_G])
AC_SUBST([CPU_BACKEND])
AC_SUBST([CPU_BACKENDS], [$cpu_backends])
AC_SUBST([DEFAULT_BACKEND], [${with_cblas:-$CPU_BACKEND}])])
