# The S3 server of these tests, which scripts/setup installs.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - minio-server
