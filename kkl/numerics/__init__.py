"""Distances, decompositions and memory limits that keep their digits and their promises."""
