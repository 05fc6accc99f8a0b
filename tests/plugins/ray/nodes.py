"""A real Ray cluster on loopback: a head with no CPUs, and two worker nodes with a pretend GPU.

It prints its address, then adds a node for each line of input, and stops when that ends.
"""

import sys
from unittest.mock import patch

from ray.cluster_utils import Cluster

# Ray would ask cloud metadata addresses in its API server, and on finding a TPU.
QUIET = {"resources": {"TPU": 0}, "include_log_monitor": False}
WORKER = QUIET | {"num_cpus": 2, "num_gpus": 1}

if __name__ == "__main__":
    cluster = Cluster()
    with patch("ray._private.node.Node.start_api_server"):
        cluster.add_node(num_cpus=0, include_dashboard=False, no_monitor=True, **QUIET)
    for _ in range(2):
        cluster.add_node(**WORKER)
    print("ready", cluster.address, flush=True)
    for _ in sys.stdin:
        cluster.add_node(**WORKER)
        print("ready", cluster.address, flush=True)
    cluster.shutdown()
