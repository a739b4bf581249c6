lib_libevener_la_SOURCES += lib/matrix/audit.c lib/matrix/audit.h lib/matrix/blocks.c lib/matrix/formats.h \
	lib/matrix/market.c lib/matrix/matrix.c lib/matrix/matrix.h lib/matrix/npy.c lib/matrix/range.c \
	lib/matrix/range.h lib/matrix/result.c lib/matrix/result.h lib/matrix/share.c lib/matrix/share.h \
	lib/matrix/stamp.c lib/matrix/stamp.h lib/matrix/stream.c lib/matrix/stream.h

UNIT_TESTS += tests/unit/audit tests/unit/matrix
tests_unit_audit_LDADD = $(UNIT_LIBS) -ldl
tests_unit_matrix_LDADD = $(UNIT_LIBS)
