"""The host tools that the recording stand-in plays."""
