"""What to fix next: the turns that went wrong, grouped by what was asked."""
