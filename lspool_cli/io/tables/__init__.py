"""Table parsing, which edge lists, node tables and reports share."""
