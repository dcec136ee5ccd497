"""Chess positions: their requests and batches."""
