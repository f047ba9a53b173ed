"""`roadsight train`. Everything here needs torch."""
