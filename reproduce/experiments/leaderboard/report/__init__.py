"""The reports of the leaderboard, its tuning, and the sweeps over settings and modes."""
