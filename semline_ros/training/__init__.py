"""The line networks, their losses and their training. Everything here needs torch."""
