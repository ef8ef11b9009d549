"""Everything that needs torch: the layers, the network, its objectives and the training loop."""
