"""The bounds, their ingredients, and exact values between laws."""
