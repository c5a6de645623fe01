"""The parts of scripts/figures.py and scripts/measure.py."""
