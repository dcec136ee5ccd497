# The Python of the root with glibc 2.28. It has Debian 12's version, so one download serves both.
channels: [conda-forge, nodefaults]
dependencies: [python 3.11.*, pip]
