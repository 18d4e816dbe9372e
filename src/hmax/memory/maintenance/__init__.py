"""What a memory does by itself as its examples come and go."""
