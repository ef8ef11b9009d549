"""The HTML page: its frame and style, and its scripts, which `page.py` joins into one file."""
