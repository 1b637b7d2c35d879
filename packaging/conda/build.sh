#!/bin/bash
set -euo pipefail

# llvm-openmp, which many environments have, owns lib/libompd.so.  So the libraries get a
# directory of their own, and lib/ only links of the names that are gompd's alone.
autoreconf --force --install
./configure --prefix="$PREFIX" --libdir="$PREFIX/lib/gompd" --disable-dependency-tracking
make -j "$CPU_COUNT" install pkgconfigdir="$PREFIX/lib/pkgconfig"
packaging/install-manual "$PREFIX/share/doc/gompd"

cd "$PREFIX/lib"
find gompd -name '*.la' -delete
ln -s gompd/{libompd.so.1,libgompd-agent.so,gompd-agent.so} .
# conda's compilers search lib/ first, where -lompd would find LLVM's.
sed -i 's/-lompd/-l:libompd.so.1/' pkgconfig/gompd.pc
