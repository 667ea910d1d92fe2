"""Separation: find the inequalities that a point of the program violates, one family to a file."""
