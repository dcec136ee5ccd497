"""The benchmark suite. bench/run starts it, and docs/performance.md is its manual."""
