"""A Markov model of the drifters' transitions, and the questions that it answers."""
