"""What `evaluate`, `compare` and `bench` show and run."""
