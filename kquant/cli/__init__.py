"""Options in; tables, JSON, pictures and exit codes out."""
