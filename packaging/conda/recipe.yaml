# For rattler-build: see docs/install.md.
context:
  version: "1.0.0"

package:
  name: gompd
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script: build.sh

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}  # for libsupc++.a
    - ${{ stdlib('c') }}
    - autoconf
    - automake
    - libtool
    - make
    - pkg-config
  host:
    - elfutils
    - libarchive
    - libcapstone <6
    - liblzma-devel  # elfutils' libdw.pc requires it
    - yajl
    - zlib
  ignore_run_exports:
    from_package:
      - ${{ compiler('cxx') }}
      - liblzma-devel

tests:
  - script:
      - ompstack --version | grep -F ${{ version }}

about:
  summary: Says why a GCC OpenMP program hangs
  description: >-
    OMPD, the OpenMP debugging interface, for the stock libgomp, with the command ompstack and
    OpenMP commands for GDB and LLDB.
  license: MIT
  license_file: COPYING
