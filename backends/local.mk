BLAS_SOURCES = backends/cblas/lapack.c backends/cblas/library.c backends/cblas/library.h
OPENBLAS_SOURCES = backends/cblas/openblas.c backends/cblas/openblas_room.c backends/cblas/openblas_room.h $(BLAS_SOURCES)
INT8_KERNEL_CODE = backends/int8/bits.h backends/int8/dot.h backends/int8/entry.h backends/int8/profile.h \
	backends/int8/scan.h backends/int8/vectors.h
INT8_SOURCES = backends/int8/balance.c backends/int8/balance.h backends/int8/guard.c backends/int8/guard.h \
	backends/int8/int8.c backends/int8/int8.h backends/int8/job.c backends/int8/job.h backends/int8/moduli.c \
	backends/int8/moduli.h backends/int8/preview.c backends/int8/reference.c backends/int8/survey.c \
	backends/int8/survey.h $(INT8_KERNEL_CODE)

# A back end for GPUs declares its kind in a file beside its module. Every build has these files, since its models may come
# from another build. In the build tree the modules are in .libs, where libtool deletes any file that
# has a module's stem.
dist_plugin_DATA = backends/cuda.gpu backends/opencl.gpu backends/simulated.gpu
EXTRA_lib_libevener_la_DEPENDENCIES += $(subst backends/,backends/.libs/,$(dist_plugin_DATA))
backends/.libs/%.gpu: backends/%.gpu
	$(AM_V_GEN)$(INSTALL) -D -m 644 $< $@

plugin_LTLIBRARIES += backends/backend_simulated.la
backends_backend_simulated_la_SOURCES = backends/simulated/device.c backends/simulated/operations.c \
	backends/simulated/lapack.c backends/simulated/simulated.h backends/simulated/streams.c $(INT8_SOURCES)
backends_backend_simulated_la_LDFLAGS = $(MODULE) -lm

if HAVE_OPENBLAS
plugin_LTLIBRARIES += backends/backend_openblas.la
backends_backend_openblas_la_SOURCES = $(OPENBLAS_SOURCES)
backends_backend_openblas_la_CPPFLAGS = $(AM_CPPFLAGS) -DLIBRARY='"$(OPENBLAS_FILE)"' -DNEEDS='"$(OPENBLAS_NEEDS)"'
backends_backend_openblas_la_LDFLAGS = $(MODULE) -ldl
endif

if HAVE_MKL
plugin_LTLIBRARIES += backends/backend_mkl.la
backends_backend_mkl_la_SOURCES = backends/cblas/mkl.c $(BLAS_SOURCES)
backends_backend_mkl_la_CPPFLAGS = $(AM_CPPFLAGS) -DLIBRARY='"$(MKL_FILE)"' -DNEEDS='"$(MKL_NEEDS)"'
backends_backend_mkl_la_LDFLAGS = $(MODULE) -ldl
endif

if HAVE_BLIS
plugin_LTLIBRARIES += backends/backend_blis.la
backends_backend_blis_la_SOURCES = backends/cblas/blis.c $(BLAS_SOURCES)
backends_backend_blis_la_CPPFLAGS = $(AM_CPPFLAGS) -DLIBRARY='"$(BLIS_FILE)"' -DNEEDS='"$(BLIS_NEEDS)"'
backends_backend_blis_la_LDFLAGS = $(MODULE) -ldl
endif

if HAVE_ACML
plugin_LTLIBRARIES += backends/backend_acml.la
backends_backend_acml_la_SOURCES = backends/cblas/acml.c $(BLAS_SOURCES)
backends_backend_acml_la_CPPFLAGS = $(AM_CPPFLAGS) -DLIBRARY='"$(ACML_FILE)"' -DNEEDS='"$(ACML_NEEDS)"'
backends_backend_acml_la_LDFLAGS = $(MODULE) -ldl
endif

if HAVE_GSLCBLAS
plugin_LTLIBRARIES += backends/backend_gsl.la
backends_backend_gsl_la_SOURCES = backends/cblas/gsl.c $(BLAS_SOURCES)
backends_backend_gsl_la_CPPFLAGS = $(AM_CPPFLAGS) -DLIBRARY='"$(GSLCBLAS_FILE)"' -DNEEDS='"$(GSLCBLAS_NEEDS)"'
backends_backend_gsl_la_LDFLAGS = $(MODULE) -ldl
endif

if HAVE_CUDA
plugin_LTLIBRARIES += backends/backend_cuda.la
backends_backend_cuda_la_SOURCES = backends/cuda/blas.c backends/cuda/card.h backends/cuda/context.c backends/cuda/context.h \
	backends/cuda/cuda.c backends/cuda/nan.c backends/cuda/solver.c backends/cuda/streams.c $(INT8_SOURCES)
backends_backend_cuda_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CFLAGS)
backends_backend_cuda_la_LDFLAGS = $(MODULE) $(CUDA_RPATH)
backends_backend_cuda_la_LIBADD = $(CUDA_LIBS) -ldl -lm
if HAVE_NVCC
backends_backend_cuda_la_SOURCES += backends/cuda/int8.c backends/cuda/hopper.h backends/cuda/kernels.cu \
	backends/cuda/kernels.h
if HAVE_HOPPER
backends_backend_cuda_la_SOURCES += backends/cuda/hopper.cu
endif
else
backends_backend_cuda_la_SOURCES += backends/cuda/no_int8.c
endif
endif

if HAVE_OPENCL
plugin_LTLIBRARIES += backends/backend_opencl.la
backends_backend_opencl_la_SOURCES = backends/opencl/devices.c backends/opencl/gemm.c backends/opencl/opencl.c \
	backends/opencl/opencl.h backends/opencl/signals.c backends/opencl/streams.c
backends_backend_opencl_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENCL_CFLAGS)
backends_backend_opencl_la_LDFLAGS = $(MODULE)
backends_backend_opencl_la_LIBADD = $(OPENCL_LIBS) -lm

check_LTLIBRARIES += tests/opencl_cards.la
tests_opencl_cards_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENCL_CFLAGS)
tests_opencl_cards_la_LDFLAGS = -module -avoid-version -rpath $(abs_builddir) -ldl
if HAVE_TEST_TOOLS
check_PROGRAMS += tests/unit/opencl
endif
tests_unit_opencl_CPPFLAGS = $(AM_CPPFLAGS) $(OPENCL_CFLAGS)
tests_unit_opencl_LDADD = $(UNIT_LIBS) $(OPENCL_LIBS)
endif
COMMAND_TESTS += tests/opencl.bats

# Without fused multiply-adds the kernels give the reference's bits. Without guarded statics or exceptions they need no
# C++ library.
backends/cuda/kernels.lo: backends/cuda/kernels.h $(INT8_KERNEL_CODE)
backends/cuda/hopper.lo: backends/cuda/context.h backends/cuda/hopper.h $(INT8_KERNEL_CODE)
backends/cuda/hopper.lo: override NVCCFLAGS = $(HOPPER_FLAGS) -I$(srcdir)/include
.cu.lo:
	$(AM_V_GEN)$(LIBTOOL) $(AM_V_lt) --tag=CC --mode=compile $(NVCC) -prefer-non-pic $(NVCCFLAGS) -fmad=false \
		$(WERROR:-Werror=-Werror=all-warnings) --compiler-options=-fPIC,-fno-threadsafe-statics,-fno-exceptions -c -o $@ $<

UNIT_TESTS += tests/unit/openblas
check_LTLIBRARIES += tests/unit/old_openblas.la
tests_unit_old_openblas_la_LDFLAGS = -module -avoid-version -rpath $(abs_builddir)
tests_unit_openblas_SOURCES = tests/unit/openblas.c $(OPENBLAS_SOURCES)
tests_unit_openblas_CPPFLAGS = $(AM_CPPFLAGS) -DLIBRARY='"$(abs_builddir)/tests/unit/.libs/old_openblas.so"' -DNEEDS='""'
tests_unit_openblas_LDADD = $(CMOCKA_LIBS) -ldl

COMMAND_TESTS += tests/cuda_guest.bats
if HAVE_CUDA
check_PROGRAMS += tests/cuda_guest
tests_cuda_guest_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CFLAGS)
tests_cuda_guest_LDFLAGS = $(CUDA_RPATH)
tests_cuda_guest_LDADD = $(UNIT_LIBS) $(CUDA_LIBS) -ldl

UNIT_TESTS += tests/unit/cuda_blas
tests_unit_cuda_blas_SOURCES = tests/unit/cuda_blas.c backends/cuda/blas.c
tests_unit_cuda_blas_CPPFLAGS = $(tests_cuda_guest_CPPFLAGS)
tests_unit_cuda_blas_LDFLAGS = $(CUDA_RPATH)
tests_unit_cuda_blas_LDADD = $(UNIT_LIBS) $(CUDA_LIBS)
endif
