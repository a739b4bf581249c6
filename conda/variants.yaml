c_stdlib: [sysroot]
c_stdlib_version: ["2.34"] # Evener needs glibc 2.30
python: ["3.13"]
# Or a release of CUDA, such as "13.0".
cuda: [none]
