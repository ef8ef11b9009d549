"""LSPool's rules, the network, and trained or hand-written weights. Only `learning` imports torch."""
