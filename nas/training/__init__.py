"""Training one recipe: its rows, its restarts, and the callbacks that pick a checkpoint."""
