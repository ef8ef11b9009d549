"""The work behind `pool` and `export`: planning the outputs, and running one input or a batch."""
