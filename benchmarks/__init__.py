"""Speed, measured as ratios to plain yardsticks within one run: ``python -m benchmarks``."""
