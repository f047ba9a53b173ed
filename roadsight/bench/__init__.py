"""Time models through every interface, beside peers in the same run."""
