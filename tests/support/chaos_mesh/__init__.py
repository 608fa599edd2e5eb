"""A stand-in for Chaos Mesh's controller and daemon, for a sandbox with real kubelets."""
