"""The tuned forms of the layers of `Serre`, each tested against its plain definition."""
