"""Point-cloud tiles and clusters from HDF5 files: their requests and results."""
