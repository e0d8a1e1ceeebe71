"""How often the findings are right, on simulated flows with a known answer. Nothing is timed."""
