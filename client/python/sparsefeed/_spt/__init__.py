"""The insides of `sparsefeed.spt`."""
