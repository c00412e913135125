"""How good a cloud of particles is, and how fast an error falls."""
