"""What `/metrics` shows. It is read from PostgreSQL, so every web process says the same."""
