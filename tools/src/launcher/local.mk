tools_evener_SOURCES += tools/src/launcher/ancestry.c tools/src/launcher/by_rank.c tools/src/launcher/child.c \
	tools/src/launcher/child.h tools/src/launcher/dialects.c tools/src/launcher/dialects.h \
	tools/src/launcher/launcher.c tools/src/launcher/launcher.h tools/src/launcher/watchdog.c \
	tools/src/launcher/open_mpi.c

COMMAND_TESTS += tests/launchers.bats
