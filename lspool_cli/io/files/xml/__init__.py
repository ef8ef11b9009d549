"""XML as columns, so that GraphML and GEXF are read without a Python call for each element.

expat alone judges what is well-formed (`checking`). NumPy then only has to find the tags (`tags`), and `elements`
answers questions about many of them at once.
"""
