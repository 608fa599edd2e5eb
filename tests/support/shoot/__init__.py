"""Stand-ins, run in pods, for a shoot's VPA and metrics-server, the ControlPlane's operators and Keystone."""
