"""A real Ray cluster on loopback: a head with no CPUs, and two worker nodes with a pretend GPU.

It prints its address, then adds a node for each line of input, and stops when that ends.
"""

import sys

from ray.cluster_utils import Cluster

from debate_ray.private import private_start

WORKER = {"num_cpus": 2, "num_gpus": 1}

if __name__ == "__main__":
    with private_start() as settings:
        cluster = Cluster()
        cluster.add_node(num_cpus=0, **settings)
        for _ in range(2):
            cluster.add_node(**WORKER, **settings)
        print("ready", cluster.address, flush=True)
        for _ in sys.stdin:
            cluster.add_node(**WORKER, **settings)
            print("ready", cluster.address, flush=True)
        cluster.shutdown()
