"""From a graph and a plan to coarse graphs: the methods, and what carries over to their results."""
