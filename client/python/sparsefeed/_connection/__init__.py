"""Reaching servers: credentials, gRPC, shared memory and the frames that they carry."""
