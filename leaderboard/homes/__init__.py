"""The commands that write homes. They compose `homeservice_env` and `similarity`."""
