"""What single runbooks add to the stand-ins."""
