# The system libraries of that root: those of RHEL 8.
channels: [conda-forge, nodefaults]
dependencies: [sysroot_linux-64 2.28.*, libgcc-ng 8.*, libstdcxx-ng 8.*, libzlib 1.2.11.*]
