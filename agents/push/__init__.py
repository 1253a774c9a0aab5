"""Live push: turns, to the sockets that watch them, in this process or another."""
