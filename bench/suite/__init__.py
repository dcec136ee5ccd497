"""The benchmark suite. bench/run starts it, and docs/benchmarks.md is its manual."""
