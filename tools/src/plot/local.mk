tools_evener_SOURCES += tools/src/plot/layout.c tools/src/plot/legend.c tools/src/plot/nodes.c \
	tools/src/plot/plot.h tools/src/plot/speed.c tools/src/plot/svg.c tools/src/plot/svg.h tools/src/plot/timeline.c

COMMAND_TESTS += tests/plot.bats
