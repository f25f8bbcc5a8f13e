"""What to ask of a class: how ordinary recipes, a careful student and the search do at each threshold."""
