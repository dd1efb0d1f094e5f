"""`--resize auto` for a clip: its width, frame rate and quality within `--max-size`."""
