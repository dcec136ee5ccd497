"""What StreamDataset needs in order to resume under PyTorch, Lightning and accelerate."""
