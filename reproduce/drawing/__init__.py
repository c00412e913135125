"""Figures and tables in one style, for any report."""
