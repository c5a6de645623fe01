"""The parts of scripts/figures.py."""
