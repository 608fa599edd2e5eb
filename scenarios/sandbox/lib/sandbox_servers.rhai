// The guests of the sandbox lab under LIBVIRT=true. They stay, and ask for their metadata each second.

import "lib/cloud" as clouds;
import "lib/guest" as guest;
import "lib/probing_servers" as probing;

fn boot_all() {
    let cloud = clouds::admin();
    let network = clouds::named(cloud, "network", "lab-net")
        ?? clouds::keep(cloud, "network", probing::network_fields("lab-net"));
    if clouds::named(cloud, "subnet", "lab-net") == () {
        clouds::keep(cloud, "subnet", probing::subnet_fields(network));
    }
    let servers = parallel_map(objects("Node").list().map(|node| node.metadata.name), |node| {
        let server = clouds::named(cloud, "server", `lab-${node}`) ?? boot(cloud, node, network);
        eventually(`lab-${node} to get its metadata`, || probing::has_logged_own_uuid(cloud, server.id));
        cloud.resource("server", server.id)
    });
    for peer in servers.extract(1) {
        let ping = guest::run(servers[0], [`ping -c 1 -w 30 ${clouds::address_of(peer)}`])[0];
        expect(`${servers[0].name} reaches ${peer.name} through the tunnel`, ping.code == 0, ping.output);
    }
}

private fn boot(cloud, node, network) {
    eventually(`Nova to know the host ${node}`, || {
        let providers = cloud.request("placement", "resource_providers", #{ query: #{ name: node } });
        providers.resource_providers.some(|provider| provider.generation > 0)
            && cloud.request("compute", "os-hypervisors").hypervisors.some(|each| each.hypervisor_hostname == node)
    });
    clouds::keep(cloud, "server", probing::server_fields(cloud, `lab-${node}`, node, network, #{}) + probing::STANDING)
}
