//! The quick start's runbooks, and the lab that runbook tests share.
