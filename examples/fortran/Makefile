# Builds against an installed Evener. Then: ./product, and mpirun -np 2 ./loop
FC = gfortran
MPIFC ?= mpifort
FFLAGS ?= -O2
MODULES = $(shell pkg-config --variable=includedir evener)/evener

all: product loop

evener.o:
	$(FC) $(FFLAGS) -c $(MODULES)/evener.f90

product: product.f90 evener.o
	$(FC) $(FFLAGS) -o $@ $^ $$(pkg-config --libs evener)

loop: loop.f90 evener.o
	$(MPIFC) $(FFLAGS) -o $@ $(MODULES)/evener_mpi.f90 $^ $$(pkg-config --libs evener-mpi)
