# The network of PyTorch Geometric's DiffPool tutorial: lspool train PROTEINS --config diffpool-reference
# Unlike the tutorial, it keeps every graph, pads none, and uses both auxiliary losses.
method: diffpool
clusters: [38, 10]
hidden: 64
layers: 3
coarse_layers: 3
readout: last
balance: false
direct: 0
dropout: 0
averaging: 0
learning_rate: 0.001
batch_size: 32
epochs: 150
patience: 150
split: [0.8, 0.1, 0.1]
