"""Everything that needs torch: the network as modules, its objectives, and the training loop."""
