"""The tuned forms of the layers of `Mutch`, each tested against its plain definition."""
