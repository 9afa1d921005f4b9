"""A verifier for PyTorch operators."""
