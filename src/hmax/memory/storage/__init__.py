"""The SQLite file. All SQL is here."""
