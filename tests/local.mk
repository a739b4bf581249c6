# Each folder's local.mk adds its cmocka programs to UNIT_TESTS and its bats files to COMMAND_TESTS.
UNIT_LIBS = lib/libevener.la $(CMOCKA_LIBS) $(GSL_LIBS) -lm
EXTRA_DIST += tests/driver tests/hosts.bash tests/host-shell
COMMAND_TESTS += tests/driver.bats tests/hosts.bats tests/structure.bats tests/abi.bats
UNIT_TESTS += tests/unit/null_error
tests_unit_null_error_LDADD = $(UNIT_LIBS)
EXTRA_DIST += $(COMMAND_TESTS) tests/common.bash tests/fuzz tests/unit/unit.h

TEST_EXTENSIONS = .bats
LOG_COMPILER = $(srcdir)/tests/driver
BATS_LOG_COMPILER = $(LOG_COMPILER)
AM_TESTS_ENVIRONMENT = export BUILD='$(abs_builddir)' SOURCE='$(abs_srcdir)' CPU_BACKENDS='$(CPU_BACKENDS)' \
	BATS='$(BATS)' MPIRUN="$${MPIRUN:-$(MPIRUN)}" GPU_BACKEND="$${GPU_BACKEND:-$(GPU_FOR_TESTS)}";

# The GPU cases run on the real card where there is one.
if HAVE_CUDA
GPU_FOR_TESTS = $$(nvidia-smi -L 2>/dev/null | grep -q '^GPU' && echo cuda || echo simulated)
else
GPU_FOR_TESTS = simulated
endif

EXTRA_DIST += tests/installed
INSTALLED_TESTS = tests/installed/prefix.bats tests/installed/manual.bats

if HAVE_TEST_TOOLS
check_PROGRAMS += $(UNIT_TESTS)
# The commands wait a great deal, so they start first.
TESTS = $(COMMAND_TESTS) $(UNIT_TESTS)

installcheck-local:
	PREFIX='$(prefix)' PATH='$(bindir)':$$PATH PKG_CONFIG_PATH='$(pkgconfigdir)' BATS='$(BATS)' \
		GPU_BACKEND="$${GPU_BACKEND:-$(GPU_FOR_TESTS)}" $(LOG_COMPILER) $(addprefix $(srcdir)/,$(INSTALLED_TESTS))
else
check-local installcheck-local:
	@echo "The tests need MPI, cmocka and bats: install them and run configure again." >&2; exit 1
endif
