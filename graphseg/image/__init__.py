"""Images as a source of graphs. Each method makes a graph, solves it and paints the result."""
