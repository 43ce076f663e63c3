"""Reading real speech: recognisers' logs, recordings, and files of speaker features."""
