"""Streams of any kind of data: prefetching, saved states, failover and replicas."""
