"""Strict stand-ins for the controllers and the kubelet of a CobaltCore lab."""
