"""The ways in. Each reads its caller's request into an Ask, and renders the turn's events."""
