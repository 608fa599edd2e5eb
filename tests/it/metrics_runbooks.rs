//! The autoscaling and Prometheus runbooks.
