"""Multilevel annealing and flows, on plain arrays, for any formula and any number of clusters."""
