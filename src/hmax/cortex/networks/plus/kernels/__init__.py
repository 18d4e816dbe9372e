"""The tuned forms of the layers of `plus`, each tested against its plain definition."""
