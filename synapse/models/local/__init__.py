"""The seat that runs a model on this machine."""
