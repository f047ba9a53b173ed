"""Semantic lines and lanes: S-Net, H-Net and maximal weight clique selection."""
