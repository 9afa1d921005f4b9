"""Confirms the errors in an opvet report with PyTorch alone. Nothing here imports or runs opvet."""
