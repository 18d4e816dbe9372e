"""Why an image gets its answer, as data and as pictures."""
