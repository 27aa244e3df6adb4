"""What an agent holds and does: beliefs, goals, procedures, senses and its model of itself."""
