"""Score models on recordings and data sets, with or without labels."""
