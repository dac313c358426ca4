"""StarCraft II: reading replays, and turning them into recordings with or without the game."""
