"""The scene network, its losses and its training. Everything here needs torch."""
