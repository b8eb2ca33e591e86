"""Label-free scores, selection and distances between domains."""
