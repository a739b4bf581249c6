if HAVE_CUDA
noinst_PROGRAMS += bench/race
bench_race_SOURCES = bench/contenders.c bench/data.c bench/race.c bench/race.h
bench_race_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CFLAGS) -DCPU_BLAS='"$(OPENBLAS_FILE)"'
bench_race_LDFLAGS = $(CUDA_RPATH)
bench_race_LDADD = $(TOOL_LIBS) $(CUDA_LIBS) $(GSL_LIBS) -ldl
endif
EXTRA_DIST += bench/balancing.py
EXTRA_DIST += bench/multiply.py
EXTRA_DIST += bench/optimal_scale.py
EXTRA_DIST += bench/scalapack.py
EXTRA_DIST += bench/cluster.py bench/harness.py

if HAVE_SCALAPACK
noinst_PROGRAMS += bench/pdgemm
bench_pdgemm_CPPFLAGS = $(MPI_CPPFLAGS)
bench_pdgemm_LDADD = $(TOOL_LIBS) $(SCALAPACK_LIBS) $(MPI_LIBS) $(GSL_LIBS)
endif
EXTRA_DIST += bench/call.py
noinst_PROGRAMS += bench/layout_cost
bench_layout_cost_SOURCES = bench/layout_cost.c tests/unit/platforms.h
bench_layout_cost_LDADD = lib/libevener.la -lm
EXTRA_DIST += bench/cluster_scale.py

EXTRA_DIST += bench/dropin.py
if HAVE_OPENBLAS
noinst_PROGRAMS += bench/dropin
bench_dropin_CPPFLAGS = $(AM_CPPFLAGS) -DLIBRARY='"$(OPENBLAS_FILE)"'
bench_dropin_LDADD = -ldl
endif
EXTRA_DIST += bench/slow_link
