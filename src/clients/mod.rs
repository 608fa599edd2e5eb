//! Clients of what is not Kubernetes.

pub mod github;
pub mod helm;
pub mod openbao;
pub mod openstack;
pub mod registry;
