"""What is predicted, and how it is penalised and scored."""
