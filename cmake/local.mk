cmakedir = $(libdir)/cmake/Evener
cmake_DATA = cmake/EvenerConfig.cmake cmake/EvenerConfigVersion.cmake
EXTRA_DIST += cmake/EvenerConfig.cmake.in cmake/EvenerConfigVersion.cmake.in
CLEANFILES += $(cmake_DATA)

$(cmake_DATA): %: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) cmake && sed -e 's|[@]VERSION@|$(VERSION)|' -e 's|[@]with_mpi@|$(with_mpi)|' \
		-e "s|[@]INCLUDEDIR_FROM_LIBDIR@|$$(realpath -ms --relative-to='$(libdir)' '$(includedir)')|" $< >$@.new && mv $@.new $@
