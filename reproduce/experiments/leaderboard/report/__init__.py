"""The reports of the leaderboard, its tuning and the sensitivity maps."""
