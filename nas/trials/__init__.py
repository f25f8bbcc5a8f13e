"""One trial of the search: training a recipe, and judging the network that it gives."""
