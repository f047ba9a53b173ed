"""Train and export models. Everything here needs torch."""
