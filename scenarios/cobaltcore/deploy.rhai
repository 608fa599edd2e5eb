// Deploys the CobaltCore stack on a kind cluster or an external one. A second run converges.
//
// Each part declares its own tasks. The steps are the reading order: a task starts as soon as
// what it needs has ended.

import "lib/deployment/settings";

heading("Preflight, which changes nothing");
import "deploy/preflight";
import "deploy/cluster_checks";
import "lib/deployment/overlays";
import "deploy/pins/preflight";
import "deploy/components";
import "deploy/render";
import "deploy/exposure";

heading("Step 1: the cluster");
import "deploy/kind/kernel_modules";
import "deploy/kind/cluster";
import "deploy/kind/nofile";
import "deploy/kind/registry_cache";

heading("Step 2: Flux and the gateway CRDs");
import "deploy/flux";
import "deploy/gateway_crds";

heading("Steps 3 and 4: the base, the opt-ins, and their releases");
import "deploy/base";
import "deploy/operators";
import "deploy/opt_ins";
import "deploy/nfs";

heading("Step 5: the infrastructure");
import "deploy/certificates";
import "deploy/gateway";
import "deploy/infrastructure";

heading("Steps 6 and 7: OpenBao");
import "deploy/openbao/server";
import "lib/deployment/openbao_engines";
import "deploy/openbao/auth";
import "deploy/openbao/policies";
import "deploy/openbao/seeds";

heading("Step 8: the secrets, and what waits for them");
import "deploy/secrets";
import "deploy/openbao/eso_tenant";
import "lib/deployment/openbao_database_tenant";
import "deploy/proving_instance";
import "deploy/ceph";
import "deploy/controlplane";
import "deploy/kind/preload";

heading("The end");
import "deploy/summary";

heading("On request only");
import "deploy/hypervisors";
