"""Users' own point files, and the commands that take them: `kkl compare` and `kkl flow`."""
