# What building gompd takes from conda-forge, for those without root: see docs/install.md.
name: gompd
channels:
  - conda-forge
dependencies:
  - autoconf
  - automake
  - libtool
  - make
  - pkg-config
  - binutils
  - c-compiler
  - cxx-compiler
  - elfutils
  - libarchive
  - libcapstone <6
  - yajl
  - zlib
  - liblzma-devel  # elfutils' libdw.pc requires it
  # Only the tests need the rest.
  - bzip2
  - check
  - fortran-compiler
  - gdb
  - graphviz
  - groff
  - jsonschema
  - _openmp_mutex * *_gnu  # or else libgomp.so.1 might be a link to LLVM's runtime
  - lz4-c
  - mpi4py
  - openmpi 4.1.* h*  # the builds that are called external_* are empty
  - pyte
  - pytest
  - pytest-xdist
  - python
  - strace
  - threadpoolctl
  - time
  - valgrind
  - xz
  - zstd
