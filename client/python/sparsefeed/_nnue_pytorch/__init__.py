"""The command `sparsefeed-train`, which docs/nnue-pytorch.md describes."""
