"""Hierarchical semantic segmentation (HSSN) on a class tree."""
