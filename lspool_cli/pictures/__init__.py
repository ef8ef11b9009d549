"""Pictures of a graph and its clusters: a scene is laid out once, and drawn as a still or as an HTML page."""
