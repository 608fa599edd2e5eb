# The lab's recipes, under the names of CobaltCore's make targets. Settings come from the environment,
# and arguments go to labrig: `WITH_NFS=true just deploy-infra --overlays ../cobaltcore`.

labrig := env("LABRIG", "labrig")

# Deploy the stack, or bring a deployed one up to date
[positional-arguments]
deploy-infra *arguments:
    @{{ quote(labrig) }} up "$@"

# Remove the stack
[positional-arguments]
teardown-infra *arguments:
    @{{ quote(labrig) }} down "$@"

# Show what deploy-infra would change
[positional-arguments]
plan-infra *arguments:
    @{{ quote(labrig) }} plan deploy "$@"

# Unseal an OpenBao that has restarted
[positional-arguments]
unseal-openbao *arguments:
    @{{ quote(labrig) }} up openbao-unseal "$@"
