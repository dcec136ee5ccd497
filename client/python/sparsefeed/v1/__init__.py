"""The protocol's messages. scripts/generate-proto writes the modules."""
