# A feedstock gets these from conda-forge's own pinning.
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
