"""How good a cloud of particles is, how fast an error falls, and what chance explains."""
