"""From labels to findings. Each module serves one call of the accessor."""
