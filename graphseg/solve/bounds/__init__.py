"""Lower bounds for the costs that no flow solves outright."""
