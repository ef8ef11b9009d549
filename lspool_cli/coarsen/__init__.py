"""From a graph and settings to coarse graphs: levels, and what carries over to them."""
